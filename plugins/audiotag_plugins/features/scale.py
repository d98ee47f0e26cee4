"""A description of rhythm that ignores tempo, as in section 3.2.2 of Johnson-Roberson and Sudderth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from audiotag.dsp.filterbanks import slaney_bank
from audiotag.dsp.spectrum import hann, spectrogram, to_db
from audiotag.dsp.transforms import autocorrelation, dct_matrix, mellin_grid
from audiotag.plugin import Feature, FloatArray

RATE_HZ = 22_050
WINDOW_S = 8
HOP_S = 4
SCALE_BINS = 512
N_MAGNITUDES = SCALE_BINS // 2 + 1

ONSET_RATE_HZ = 50
ONSET_HOP_SAMPLES = RATE_HZ // ONSET_RATE_HZ
ONSET_FRAME_SAMPLES = 1024
ONSET_BANDS = 40
ONSET_RANGE_DB = 80.0
"""Changes this far below a window's loudest band are not onsets."""
SPECTRA_PER_WINDOW = (WINDOW_S * RATE_HZ - ONSET_FRAME_SAMPLES) // ONSET_HOP_SAMPLES + 1
SMOOTHING = hann(6, periodic=False)[1:-1]
"""Widens each onset to 50 ms. A narrower one looks different according to where it falls between steps."""
STEADY_ENERGY = 1e-6
"""Onset strength with less energy than this, in dB², is rounding error."""


@dataclass
class Scale(Feature):
    """The DCT of the scale transform's magnitudes, for the autocorrelation of 8 s of onset strength."""

    coefficients: int = 60

    def __post_init__(self) -> None:
        if not 0 < self.coefficients < N_MAGNITUDES:
            raise ValueError(f"coefficients must be from 1 to {N_MAGNITUDES - 1}, not {self.coefficients}")

    @property
    def rate_hz(self) -> int:
        return RATE_HZ

    @property
    def window_samples(self) -> int:
        return WINDOW_S * RATE_HZ

    @property
    def hop_samples(self) -> int:
        return HOP_S * RATE_HZ

    @property
    def size(self) -> int:
        return self.coefficients

    @cached_property
    def _bank(self) -> FloatArray:
        return slaney_bank(rate_hz=RATE_HZ, fft_samples=ONSET_FRAME_SAMPLES, n_bands=ONSET_BANDS)

    @cached_property
    def _grid(self) -> FloatArray:
        return mellin_grid(SPECTRA_PER_WINDOW - len(SMOOTHING), SCALE_BINS)

    @cached_property
    def _dct(self) -> FloatArray:
        return dct_matrix(N_MAGNITUDES)[:, 1 : self.coefficients + 1].copy()

    def extract(self, audio: FloatArray) -> FloatArray:
        onsets = self._onset_strength(audio)
        lags = autocorrelation(onsets - onsets.mean(axis=1, keepdims=True))
        lags /= np.maximum(lags[:, :1], STEADY_ENERGY)
        return np.asarray(np.abs(np.fft.rfft(lags @ self._grid)) @ self._dct, np.float32)

    def _onset_strength(self, audio: FloatArray) -> FloatArray:
        """(n_samples,) -> (n_windows, n_steps): the mean rise of the mel bands in dB, smoothed."""
        n_windows = (len(audio) - self.window_samples) // self.hop_samples + 1
        powers = spectrogram(
            audio[: (n_windows - 1) * self.hop_samples + self.window_samples],
            frame_samples=ONSET_FRAME_SAMPLES,
            hop_samples=ONSET_HOP_SAMPLES,
            window=hann(ONSET_FRAME_SAMPLES),
            power=2,
            bank=self._bank,
        )
        starts = np.arange(n_windows) * HOP_S * ONSET_RATE_HZ
        levels_db = to_db(powers)[starts[:, None] + np.arange(SPECTRA_PER_WINDOW)]
        levels_db = np.maximum(levels_db, levels_db.max(axis=(1, 2), keepdims=True) - ONSET_RANGE_DB)
        rises_db = np.maximum(np.diff(levels_db, axis=1), 0).mean(axis=2, dtype=np.float64)
        return np.asarray(sliding_window_view(rises_db, len(SMOOTHING), axis=1) @ SMOOTHING)
