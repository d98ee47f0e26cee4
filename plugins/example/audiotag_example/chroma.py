"""A feature: each pitch class's share of the spectrum, from C to B."""

from dataclasses import dataclass

import numpy as np

from audiotag.plugin import Feature, FloatArray


@dataclass
class Chroma(Feature):
    tuning: float = 440.0  # an option: --feature chroma:tuning=432

    rate_hz = 11_025  # without annotations, these are not options
    window_samples = 4096
    size = 12
    default_summary = "m,v"

    def __post_init__(self) -> None:
        if not 400 <= self.tuning <= 480:
            raise ValueError("tuning must be from 400 to 480 Hz")

    def extract(self, audio: FloatArray) -> FloatArray:
        n_windows = len(audio) // self.window_samples
        windows = audio[: n_windows * self.window_samples].reshape(n_windows, -1)
        spectra = np.abs(np.fft.rfft(windows * np.hanning(self.window_samples)))

        bin_hz = np.fft.rfftfreq(self.window_samples, 1 / self.rate_hz)
        pitched = (bin_hz > 100) & (bin_hz < 2000)
        semitones_above_c = np.round(12 * np.log2(bin_hz[pitched] / self.tuning)) + 9
        strengths = spectra[:, pitched] @ (semitones_above_c[:, None] % 12 == np.arange(12))
        return np.asarray(strengths / (strengths.sum(axis=1, keepdims=True) + 1e-9), np.float32)
