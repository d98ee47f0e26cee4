"""Rebuild the four networks of musicnn (Pons and Serra, 2019) as ONNX.

Each takes `mel`, (patches, 187, 96), and gives `embedding` and 50 `tags` probabilities. Maps are
(patches, channels, time, bands). Every layer is convolution, ReLU, then batch normalisation.
"""

from itertools import count

import numpy as np

from .checkpoint import Weights
from .graph import Graph
from .mel import BANDS, PATCH_FRAMES

TAG_COUNT = 50
BATCH_NORM_EPSILON = 1e-3
VGG_POOLS = [((4, 1), (2, 2)), *[((2, 2), (2, 2))] * 3, ((4, 4), (4, 4))]  # (size, stride)


def numbered(kind: str, number: int) -> str:
    """TensorFlow's name for a layer."""
    return f"{kind}_{number}" if number else kind


class _Layers:
    """Hands out the checkpoint's layers in the order in which TensorFlow numbered them."""

    def __init__(self, weights: Weights) -> None:
        self.graph = Graph()
        self._weights = weights
        self._counters = {kind: count() for kind in ("batch_normalization", "conv2d", "dense")}

    def _next(self, kind: str) -> str:
        return numbered(kind, next(self._counters[kind]))

    def normalise(self, maps: str) -> str:
        name = self._next("batch_normalization")
        parts = ("gamma", "beta", "moving_mean", "moving_variance")
        arrays = (self._weights[f"{name}/{part}"] for part in parts)
        return self.graph("BatchNormalization", maps, *arrays, epsilon=BATCH_NORM_EPSILON)

    def convolve(self, maps: str, *, bands: str = "valid", name: str = "") -> str:
        """Keep the length in time. `bands` is valid, same, or channels for a 1-D convolution."""
        name = name or self._next("conv2d")
        kernel = self._weights[f"{name}/kernel"]  # (time, bands, inputs, outputs)
        kernel = kernel.transpose((3, 1, 0, 2) if bands == "channels" else (3, 2, 0, 1))
        frames, side = kernel.shape[2], kernel.shape[3] // 2 if bands == "same" else 0
        pads = [(frames - 1) // 2, side, frames // 2, side]
        maps = self.graph("Conv", maps, kernel, self._weights[f"{name}/bias"], pads=pads)
        return self.normalise(self.graph("Relu", maps))

    def dense(self, rows: str) -> str:
        name = self._next("dense")
        return self.graph("Gemm", rows, self._weights[f"{name}/kernel"], self._weights[f"{name}/bias"])


def _musicnn(layers: _Layers, image: str) -> tuple[str, str, int]:
    """The embedding is the 200-D last hidden layer and the 753-D mean pool."""
    op = layers.graph
    front = [op("ReduceMax", layers.convolve(image), axes=[3]) for _ in range(5)]
    stages = [op("Concat", *front, axis=1)]
    stages.append(layers.convolve(stages[0], bands="channels"))
    for _ in range(2):
        stages.append(op("Add", layers.convolve(stages[-1], bands="channels"), stages[-1]))
    maps = op("Concat", *stages, axis=1)
    peak, mean = (op(reduce, maps, axes=[2]) for reduce in ("ReduceMax", "ReduceMean"))
    pooled = layers.normalise(op("Flatten", op("Concat", peak, mean, axis=2)))
    hidden = layers.normalise(op("Relu", layers.dense(pooled)))
    return op("Concat", hidden, op("Flatten", mean), axis=1), layers.dense(hidden), 953


def _vgg(layers: _Layers, maps: str) -> tuple[str, str, int]:
    """The embedding is the 256-D last pooling layer."""
    op = layers.graph
    for number, (size, stride) in enumerate(VGG_POOLS, start=1):
        maps = layers.convolve(maps, bands="same", name=f"{number}CNN")
        maps = op("MaxPool", maps, kernel_shape=size, strides=stride)
    pooled = op("Flatten", op("Transpose", maps, perm=[0, 2, 3, 1]))
    return pooled, layers.dense(pooled), 256


def to_onnx(weights: Weights) -> bytes:
    """Convert a checkpoint of either architecture."""
    layers = _Layers(weights)
    image = layers.normalise(layers.graph("Unsqueeze", "mel", np.array([1])))
    embedding, logits, size = (_vgg if "1CNN/kernel" in weights else _musicnn)(layers, image)
    tags = layers.graph("Sigmoid", logits)
    return layers.graph.serialise(
        (PATCH_FRAMES, BANDS), embedding=(embedding, [size]), tags=(tags, [TAG_COUNT])
    )
