"""The two mel cepstra of Bergstra, Mandel and Eck (ISMIR 2010): equation 4, and HTK's form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from audiotag.dsp.filterbanks import htk_bank
from audiotag.dsp.spectrum import hamming, spectrogram
from audiotag.dsp.transforms import dct_matrix
from audiotag.plugin import FloatArray
from audiotag_plugins.features.lm import NOISE_FLOOR, Lm

HTK_BANDS = 36
HTK_COEFFICIENTS = 16
HTK_FMAX_HZ = 4000.0


@dataclass
class Mfcc(Lm):
    """The DCT of `lm`, or 16 coefficients of 36 bands below 4 kHz from Hamming-windowed frames."""

    form: Literal["lm", "htk"] = "lm"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.form == "htk" and self.bands != Lm.bands:
            raise ValueError(f"form=htk always has {HTK_BANDS} bands; leave out the bands option")

    @property
    def size(self) -> int:
        return HTK_COEFFICIENTS if self.form == "htk" else self.bands

    @cached_property
    def _dct(self) -> FloatArray:
        return dct_matrix(HTK_BANDS if self.form == "htk" else self.bands)[:, : self.size].copy()

    @cached_property
    def _htk_bank(self) -> FloatArray:
        samples = self.window_samples
        return htk_bank(rate_hz=self.rate, fft_samples=samples, n_bands=HTK_BANDS, fmax_hz=HTK_FMAX_HZ)

    def extract(self, audio: FloatArray) -> FloatArray:
        if self.form == "lm":
            return super().extract(audio) @ self._dct
        samples = self.window_samples
        magnitudes = spectrogram(
            audio, frame_samples=samples, hop_samples=samples, window=hamming(samples), bank=self._htk_bank
        )
        return np.log(np.maximum(magnitudes, NOISE_FLOOR)) @ self._dct

    def reduce(self, frames: FloatArray, size: int) -> FloatArray:
        """Keeps the first coefficients."""
        return frames[:, :size]
