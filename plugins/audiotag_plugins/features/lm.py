"""The log-scaled mel spectrum of Bergstra, Mandel and Eck (ISMIR 2010), equation 3."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audiotag.dsp.filterbanks import interpolation_bank, lm_bank
from audiotag.dsp.spectrum import spectrogram
from audiotag.plugin import FloatArray
from audiotag_plugins.features.framed import Framed

NOISE_FLOOR = 1e-4
SUMMARY_SIZE = 32
SEGMENT_S = 3.0


def loudness(magnitudes: FloatArray) -> FloatArray:
    """log10(x + 1e-4) + 4, arranged so that silence gives exactly 0."""
    return np.log10(magnitudes / NOISE_FLOOR + 1)


@dataclass
class Lm(Framed):
    """Fourier magnitudes of unwindowed frames, summed into mel bands up to Nyquist, on a log scale."""

    bands: int = 128

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_bands(self.bands, fewest=1)

    @property
    def size(self) -> int:
        return self.bands

    @property
    def default_summary(self) -> str:
        size = min(self.size, SUMMARY_SIZE)
        return f"m{size},r{size}" if size > 1 else "m"

    @property
    def default_segment_s(self) -> float:
        return SEGMENT_S

    @cached_property
    def _bank(self) -> FloatArray:
        return lm_bank(rate_hz=self.rate, fft_samples=self.window_samples, n_bands=self.bands)

    def extract(self, audio: FloatArray) -> FloatArray:
        samples = self.window_samples
        return loudness(spectrogram(audio, frame_samples=samples, hop_samples=samples, bank=self._bank))

    def reduce(self, frames: FloatArray, size: int) -> FloatArray:
        """Merges bands. If `size` divides `bands`, the result is what `lm:bands=size` gives.

        That holds because a wide triangle is a weighted sum of narrow ones, so magnitudes are merged.
        """
        if size == self.bands:
            return frames
        merge = interpolation_bank(np.arange(self.bands) * (size / self.bands), size)
        magnitudes = (np.exp(frames * np.float32(np.log(10))) - 1) * NOISE_FLOOR
        return loudness(magnitudes @ merge)
