"""Rebuild the convnet of Choi, Fazekas, Sandler and Cho (2017) as ONNX.

The published network normalised by each batch, so a clip's feature depended on its neighbours, and its
file holds no statistics. We freeze ones that training/choi_statistics.py measured on mixed music.
Maps are (patches, channels, bands, time).
"""

import io
from pathlib import Path

import h5py
import numpy as np

from .checkpoint import Weights
from .graph import Graph
from .mel import BANDS, CHOI_PATCH_FRAMES

POOLS = [(2, 4), (3, 4), (2, 5), (2, 4), (4, 4)]
CHANNELS = 32
EPSILON = 1e-3
STATISTICS = Path(__file__).with_name("choi_statistics.npy")  # (layers, mean and variance, CHANNELS)


def read_layers(hdf5: bytes) -> list[Weights]:
    """Theano convolves where others correlate, so the kernels are flipped."""
    with h5py.File(io.BytesIO(hdf5)) as file:
        group = file["ConvBNEluDr"]
        return [
            {
                "kernel": group[f"convolution2d_{number}_W"][()][:, :, ::-1, ::-1].copy(),
                "bias": group[f"convolution2d_{number}_b"][()],
                "gamma": group[f"batchnormalization_{number}_gamma"][()],
                "beta": group[f"batchnormalization_{number}_beta"][()],
            }
            for number in range(1, len(POOLS) + 1)
        ]


def to_onnx(layers: list[Weights]) -> bytes:
    """`embedding` is each map's mean. `hypercolumns` is the largest activation above each input cell."""
    op = Graph()
    maps = op("Unsqueeze", op("Transpose", "mel", perm=[0, 2, 1]), np.array([1]))
    means, peaks, cell = [], [], np.array([1, 1])
    for layer, statistics, pool in zip(layers, np.load(STATISTICS), POOLS, strict=True):
        maps = op("Conv", maps, layer["kernel"], layer["bias"], pads=[1] * 4)
        maps = op("BatchNormalization", maps, layer["gamma"], layer["beta"], *statistics, epsilon=EPSILON)
        maps = op("Elu", maps)
        means.append(op("Flatten", op("GlobalAveragePool", maps)))
        peak = op("ReduceMax", maps, axes=[1], keepdims=0)
        for axis, size, step in zip((1, 2), (BANDS, CHOI_PATCH_FRAMES), cell, strict=True):
            peak = op("Gather", peak, np.minimum(np.arange(size) // step, size // step - 1), axis=axis)
        peaks.append(peak)
        maps, cell = op("MaxPool", maps, kernel_shape=pool, strides=pool), cell * pool
    columns = op("Transpose", op("Max", *peaks), perm=[0, 2, 1])
    return op.serialise(
        (CHOI_PATCH_FRAMES, BANDS),
        embedding=(op("Concat", *means, axis=1), [CHANNELS * len(POOLS)]),
        hypercolumns=(columns, [CHOI_PATCH_FRAMES, BANDS]),
    )
