"""A few lines of ONNX graph building, shared by the converters."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

OPSET = 17
IR_VERSION = 8


class Graph:
    """Calling it appends an operator and returns the name of its result."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        result = f"t{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def serialise(self, patch_shape: Sequence[int], **outputs: tuple[str, Sequence[int]]) -> bytes:
        """Finish a model whose input is `mel`. Each output is a tensor and its shape for one patch."""
        renames = [helper.make_node("Identity", [tensor], [name]) for name, (tensor, _) in outputs.items()]
        results = [_batch(name, shape) for name, (_, shape) in outputs.items()]
        inputs = [_batch("mel", patch_shape)]
        graph = helper.make_graph(self._nodes + renames, "network", inputs, results, self._constants)
        opset = helper.make_opsetid("", OPSET)
        model: bytes = helper.make_model(
            graph, opset_imports=[opset], ir_version=IR_VERSION
        ).SerializeToString()
        return model

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name


def _batch(name: str, shape: Sequence[int]) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["patches", *shape])
