"""Stage 4: write the checkpoint as the ONNX file that ships."""

import argparse
import io
import math
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxruntime import quantization
from torch import Tensor, nn

from audiotag_plugins.features.convnet.mel import BANDS, PATCH_FRAMES, compress
from audiotag_plugins.features.convnet.musicnn import TAG_COUNT

from .distil import OUTPUTS, SIZES, open_shards, spectra
from .student import HIDDEN, Student

# A frame: the hidden layer, the logits of MSD's, MTT's and AudioSet's tags, that of "not music",
# and the middle means.
GUESSED_TAGS = slice(HIDDEN, HIDDEN + 3 * TAG_COUNT)
NOT_MUSIC = GUESSED_TAGS.stop
SMALLEST_PACKED = 4096
# These run on bytes, at twice the speed. The first and last layers would lose too much by it.
INTEGER_LAYERS = ("early.1", "late", "fold", "join", "blocks")
CALIBRATION_EXAMPLES = 4  # of each shard


class Shipped(nn.Module):
    """The student on musicnn's input, with each pair of teachers averaged."""

    def __init__(self, checkpoint: Path) -> None:
        super().__init__()
        state = torch.load(checkpoint)
        self.student = Student(OUTPUTS)
        self.student.load_state_dict(state["parts"][0])
        full = self.student.outputs
        weight = full.weight[:-1] * state["spread"][:, None]
        bias = full.bias[:-1] * state["spread"] + state["mean"]
        self.student.outputs = nn.Linear(HIDDEN, 3 * TAG_COUNT + 1)
        self.student.outputs.weight.data = torch.cat([paired(weight), full.weight[-1:]])
        self.student.outputs.bias.data = torch.cat([paired(bias), full.bias[-1:]])

    def forward(self, mel: Tensor) -> Tensor:
        power = ((mel * math.log(10)).exp() - 1).relu()
        return torch.cat(self.student(power), 1)


def paired(outputs: Tensor) -> Tensor:
    """The teachers are in the order MSD, MTT, MSD, MTT, YAMNet."""
    *tags, audioset = (teacher[:TAG_COUNT] for teacher in outputs.split(SIZES))
    return torch.cat([sum(torch.cat(tags).chunk(2)) / 2, audioset])


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, patches: Iterable[np.ndarray]) -> None:
        self._inputs = ({"mel": patch[None]} for patch in patches)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._inputs, None)


def quantised(model: onnx.ModelProto, work: Path) -> onnx.ModelProto:
    """The weights get only seven bits, since eight overflow on processors that have no more than AVX2."""
    examples = np.concatenate([shard["clean"][:CALIBRATION_EXAMPLES] for shard in open_shards(work)])
    nodes = [node.name for node in model.graph.node if node.op_type in ("Conv", "Relu")]
    with tempfile.TemporaryDirectory() as folder:
        quantization.quantize_static(
            model,
            result := Path(folder, "quantised.onnx"),
            Calibration(compress(spectra(examples).numpy())),
            nodes_to_quantize=[name for name in nodes if any(layer in name for layer in INTEGER_LAYERS)],
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
        )
        return onnx.load(result)


def pack(model: onnx.ModelProto) -> None:
    """Store the large float weights as bytes, with a scale for each row. Loading makes them floats again."""
    graph, nodes = model.graph, []
    for tensor in list(graph.initializer):
        weight, name = numpy_helper.to_array(tensor), tensor.name
        if weight.size >= SMALLEST_PACKED and weight.dtype == np.float32:
            scale = np.abs(weight).max(tuple(range(1, weight.ndim)), keepdims=True) / 127 + 1e-12
            tensor.CopyFrom(
                numpy_helper.from_array((weight / scale).round().astype(np.int8), f"{name}.bytes")
            )
            graph.initializer.append(numpy_helper.from_array(scale, f"{name}.scale"))
            nodes.append(
                helper.make_node("Cast", [tensor.name], [f"{name}.float"], to=onnx.TensorProto.FLOAT)
            )
            nodes.append(helper.make_node("Mul", [f"{name}.float", f"{name}.scale"], [name]))
    for node in nodes[::-1]:
        graph.node.insert(0, node)


def export(checkpoint: Path, work: Path) -> bytes:
    file = io.BytesIO()
    torch.onnx.export(
        Shipped(checkpoint).eval(),
        (torch.ones(1, PATCH_FRAMES, BANDS),),
        file,
        input_names=["mel"],
        output_names=["embedding"],
        opset_version=17,
        dynamo=False,
    )
    model = quantised(onnx.load_from_string(file.getvalue()), work)
    pack(model)
    return model.SerializeToString()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("onnx", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    args = parser.parse_args()
    args.onnx.write_bytes(export(args.checkpoint, args.work))


if __name__ == "__main__":
    main()
