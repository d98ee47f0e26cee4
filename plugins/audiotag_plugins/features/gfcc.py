"""Gammatone-frequency cepstral coefficients, as in section 3.2.1 of Johnson-Roberson and Sudderth."""

from dataclasses import dataclass
from functools import cached_property

from audiotag.dsp.filterbanks import erb_centres_hz, gammatone_bank
from audiotag.dsp.spectrum import hann, spectrogram, to_db
from audiotag.dsp.transforms import dct_matrix
from audiotag.plugin import FloatArray
from audiotag_plugins.features.framed import Framed

FMIN_HZ = 40.0


@dataclass
class Gfcc(Framed):
    """The DCT of gammatone band powers in dB. Coefficient 0, the level, is left out."""

    bands: int = 40
    coefficients: int = 13

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_bands(self.bands, fewest=2)
        if not 0 < self.coefficients < self.bands:
            raise ValueError(f"coefficients must be from 1 to {self.bands - 1}, not {self.coefficients}")

    @property
    def size(self) -> int:
        return self.coefficients

    @cached_property
    def _bank(self) -> FloatArray:
        centres_hz = erb_centres_hz(n_bands=self.bands, fmin_hz=FMIN_HZ, fmax_hz=self.rate / 2)
        return gammatone_bank(rate_hz=self.rate, fft_samples=self.window_samples, centres_hz=centres_hz)

    @cached_property
    def _dct(self) -> FloatArray:
        return dct_matrix(self.bands)[:, 1 : self.coefficients + 1].copy()

    def extract(self, audio: FloatArray) -> FloatArray:
        samples = self.window_samples
        window = hann(samples, periodic=False)
        powers = spectrogram(
            audio, frame_samples=samples, hop_samples=samples, window=window, power=2, bank=self._bank
        )
        return to_db(powers) @ self._dct
