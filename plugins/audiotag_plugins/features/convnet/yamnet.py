"""Rebuild YAMNet (Plakal and Ellis) as ONNX, from Google's 8-bit TensorFlow Lite file.

The weights become floats again and nothing between the layers is rounded, so its answers are close to
the file's but not the same. Maps are (patches, channels, time, bands).
"""

from dataclasses import dataclass

import numpy as np
import tflite

from audiotag.plugin import FloatArray

from .graph import Graph
from .mel import BINS, YAMNET_PATCH_FRAMES

ACTIVATION_RANGE = 0, 6
PIECES, PIECE_FRAMES = 4, 96  # it hears under a second at a time, so a patch is cut into overlapping pieces
PIECE_STARTS = np.linspace(0, YAMNET_PATCH_FRAMES - PIECE_FRAMES, PIECES).astype(np.int64)
TYPES = {tflite.TensorType.FLOAT32: "<f4", tflite.TensorType.INT32: "<i4", tflite.TensorType.INT8: "i1"}


@dataclass(frozen=True)
class Layer:
    kernel: FloatArray
    """(outputs, inputs) if dense, or else (outputs, inputs of each group, height, width)."""
    bias: FloatArray
    stride: int = 1
    groups: int = 1


def read_layers(contents: bytes) -> list[Layer]:
    """The mel bank, the convolutions, and the dense layer of the tags."""
    model = tflite.Model.GetRootAs(contents)
    graph = model.Subgraphs(0)

    def values(index: int) -> FloatArray:
        tensor = graph.Tensors(index)
        stored = model.Buffers(tensor.Buffer()).DataAsNumpy()
        array = stored.view(TYPES[tensor.Type()]).reshape(tensor.ShapeAsNumpy())
        if array.dtype != np.float32:
            scales = tensor.Quantization()
            later_axes = array.ndim - 1 - min(scales.QuantizedDimension(), array.ndim - 1)
            array = array * scales.ScaleAsNumpy().reshape(-1, *[1] * later_axes)
        return np.asarray(array, np.float32)

    layers = []
    for step in map(graph.Operators, range(graph.OperatorsLength())):
        kind = tflite.opcode2name(model.OperatorCodes(step.OpcodeIndex()).BuiltinCode())
        if kind not in ("FULLY_CONNECTED", "CONV_2D", "DEPTHWISE_CONV_2D"):
            continue
        kernel, bias = values(step.Inputs(1)), values(step.Inputs(2))
        if kind == "FULLY_CONNECTED":
            layers.append(Layer(kernel, bias))
            continue
        rows_in, rows_out = (graph.Tensors(index).Shape(1) for index in (step.Inputs(0), step.Outputs(0)))
        axes, groups = ((0, 3, 1, 2), 1) if kind == "CONV_2D" else ((3, 0, 1, 2), len(bias))
        layers.append(Layer(kernel.transpose(axes), bias, rows_in // rows_out, groups))
    return layers


def to_onnx(layers: list[Layer]) -> bytes:
    """`embedding` is the last maps' mean, and `tags` the mean probability of each of AudioSet's classes."""
    bank, *convolutions, dense = layers
    op = Graph()
    image = op("Log", op("Add", op("MatMul", "mel", bank.kernel.T), bank.bias))
    pieces = op("Gather", image, PIECE_STARTS[:, None] + np.arange(PIECE_FRAMES), axis=1)
    maps = op("Reshape", pieces, np.array([-1, 1, PIECE_FRAMES, len(bank.bias)]))
    for layer in convolutions:
        strides = [layer.stride] * 2
        maps = op(
            "Conv", maps, layer.kernel, layer.bias, strides=strides, group=layer.groups, auto_pad="SAME_UPPER"
        )
        maps = op("Clip", maps, *(np.array(bound, np.float32) for bound in ACTIVATION_RANGE))
    size = dense.kernel.shape[1]
    means = op("Reshape", op("GlobalAveragePool", maps), np.array([-1, PIECES, size]))
    tags = op("Sigmoid", op("Add", op("MatMul", means, dense.kernel.T), dense.bias))
    return op.serialise(
        (YAMNET_PATCH_FRAMES, BINS),
        embedding=(op("ReduceMean", means, axes=[1], keepdims=0), [size]),
        tags=(op("ReduceMean", tags, axes=[1], keepdims=0), [len(dense.bias)]),
    )
