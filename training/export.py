"""Stage 4: write the checkpoint as the ONNX file that ships."""

import argparse
import io
import math
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from audiotag_plugins.features.convnet.mel import BANDS, PATCH_FRAMES
from audiotag_plugins.features.convnet.musicnn import TAG_COUNT

from .distil import OUTPUTS, SIZES
from .student import HIDDEN, Student

# A frame: the hidden layer, the logits of MSD's and MTT's tags, that of "not music", and the middle means.
MSD_TAGS = slice(HIDDEN, HIDDEN + TAG_COUNT)
MTT_TAGS = slice(MSD_TAGS.stop, MSD_TAGS.stop + TAG_COUNT)
NOT_MUSIC = MTT_TAGS.stop
SMALLEST_PACKED = 4096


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
        self.student.outputs = nn.Linear(HIDDEN, 2 * TAG_COUNT + 1)
        self.student.outputs.weight.data = torch.cat([paired(weight), full.weight[-1:]])
        self.student.outputs.bias.data = torch.cat([paired(bias), full.bias[-1:]])

    def forward(self, mel: Tensor) -> Tensor:
        power = ((mel * math.log(10)).exp() - 1).relu()
        return torch.cat(self.student(power), 1)


def paired(outputs: Tensor) -> Tensor:
    """The teachers are in the order MSD, MTT, MSD, MTT."""
    tags = torch.cat([teacher[:TAG_COUNT] for teacher in outputs.split(SIZES)])
    return sum(tags.chunk(2)) / 2


def pack(model: onnx.ModelProto) -> None:
    """Store large weights as bytes with a scale for each row. They become floats again on loading."""
    graph, nodes = model.graph, []
    for tensor in list(graph.initializer):
        weight, name = numpy_helper.to_array(tensor), tensor.name
        if weight.size >= SMALLEST_PACKED:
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


def export(checkpoint: Path) -> bytes:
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
    model = onnx.load_from_string(file.getvalue())
    pack(model)
    return model.SerializeToString()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("onnx", type=Path)
    args = parser.parse_args()
    args.onnx.write_bytes(export(args.checkpoint))


if __name__ == "__main__":
    main()
