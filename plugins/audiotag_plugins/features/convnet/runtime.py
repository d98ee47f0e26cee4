"""Runs an ONNX network whose one input is a batch of mel patches."""

import os

# onnxruntime reports its use to Microsoft and stores a device ID, unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime

from audiotag.plugin import FloatArray

from .mel import BANDS

FATAL_ONLY = 4  # errors arrive as exceptions, so they need no logging

onnxruntime.disable_telemetry_events()  # for Windows builds that use the system's tracing instead


class Network:
    """One thread, since the workers already fill the cores."""

    def __init__(self, model: bytes, bands: int = BANDS) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = FATAL_ONLY
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        inputs = self._session.get_inputs()
        shape = inputs[0].shape if len(inputs) == 1 else []
        if len(shape) != 3 or not isinstance(shape[1], int) or shape[2] != bands:
            found = [each.shape for each in inputs]
            raise ValueError(f"it must take (patches, a fixed number of frames, {bands}), not {found}")
        self._input = inputs[0].name
        self.patch_frames: int = shape[1]
        self.outputs: list[str] = [output.name for output in self._session.get_outputs()]

    def run(self, patch: FloatArray, output: str) -> FloatArray:
        """(patch_frames, bands) -> that output, without its batch axis."""
        (batch,) = self._session.run([output], {self._input: patch[None].astype(np.float32, copy=False)})
        result: FloatArray = batch[0]
        return result
