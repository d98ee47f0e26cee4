"""The `convnet` feature."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from audiotag.dsp.spectrum import frame
from audiotag.errors import describe
from audiotag.plugin import Feature, FileError, FloatArray, UsageError

from . import mel
from .hooks import DOWNLOADS
from .weights import BUILTIN, CHOI, front_end, read_network

if TYPE_CHECKING:
    from .runtime import Network

FILE_NAME = "network.onnx"
HYPERCOLUMNS = "hypercolumns"
CHOI_SHORTEST_S = 3


@dataclass
class Convnet(Feature):
    """One frame for each patch that the network hears: 3 s, or 29 s for Choi's.

    `net` is builtin, a name from `audiotag pull`, or FILE.onnx. `output` names one of the network's
    outputs, by default its first: musicnn and YAMNet also have `tags`, and Choi's `hypercolumns`, one for
    each frame of its spectrogram. Choi's network hears a shorter clip repeated to fill its patch.
    """

    net: str = BUILTIN
    output: str | None = None

    def __post_init__(self) -> None:
        if self.net not in (BUILTIN, *DOWNLOADS) and not self.net.lower().endswith(".onnx"):
            raise ValueError(f"net must be FILE.onnx or one of {', '.join([BUILTIN, *DOWNLOADS])}")

    @cached_property
    def _model(self) -> bytes:
        return read_network(self.net)

    @cached_property
    def _network(self) -> Network:
        from .runtime import Network

        model = self._model
        try:
            network = Network(model, front_end(self.net).bands)
        except Exception as error:  # onnxruntime's errors share no other base
            remedy = f"run: audiotag pull {self.net}" if self.net in DOWNLOADS else ""
            raise FileError(self.net, f"not a usable network ({describe(error)})", remedy) from error
        if self.output not in (None, *network.outputs):
            raise UsageError(f"{self.net} has no output {self.output!r}, only {', '.join(network.outputs)}")
        return network

    @property
    def rate_hz(self) -> int:
        return front_end(self.net).rate_hz

    @property
    def window_samples(self) -> int:
        return (self._network.patch_frames - 1) * front_end(self.net).hop_samples + mel.FRAME_SAMPLES

    @property
    def min_samples(self) -> int:
        return CHOI_SHORTEST_S * self.rate_hz if self.net == CHOI else self.window_samples

    @property
    def frame_rate_hz(self) -> float:
        return super().frame_rate_hz * (self._network.patch_frames if self._by_frame else 1)

    @property
    def _by_frame(self) -> bool:
        return (self.net, self.output) == (CHOI, HYPERCOLUMNS)

    @property
    def sampled(self) -> bool:
        return self.net != CHOI

    @cached_property
    def size(self) -> int:
        return len(self._hear(np.zeros(self.window_samples, np.float32))[0])

    def _hear(self, window: FloatArray) -> FloatArray:
        patch = front_end(self.net).patch(window)
        result = self._network.run(patch, self.output or self._network.outputs[0])
        return result if self._by_frame else result.reshape(1, -1)

    def extract(self, audio: FloatArray) -> FloatArray:
        if len(audio) < self.window_samples:
            return self._hear(np.resize(audio, self.window_samples))[: len(audio) // mel.HOP_SAMPLES]
        windows = frame(audio, frame_samples=self.window_samples, hop_samples=self.hop_samples)
        return np.concatenate([self._hear(window) for window in windows], dtype=np.float32)

    def fingerprint(self) -> str:
        return hashlib.sha256(self._model).hexdigest()

    def files(self) -> dict[str, bytes]:
        """Pulled networks are pinned and belong to others, so a tagger names them and carries nothing."""
        return {} if self.net in DOWNLOADS else {FILE_NAME: self._model}

    def restore(self, files: Mapping[str, bytes]) -> None:
        self._model = files[FILE_NAME]
