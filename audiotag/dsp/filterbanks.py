"""Filterbanks, each a float32 matrix of shape (n_bins, n_bands) by which spectra are multiplied."""

import numpy as np

from audiotag.plugin import FloatArray

# Slaney's mel scale is linear below the knee and logarithmic above it.
SLANEY_KNEE_HZ = 1000.0
SLANEY_KNEE_MEL = 15.0
SLANEY_LOG_STEP = np.log(6.4) / 27

# Glasberg and Moore: an auditory filter at f Hz has an equivalent rectangular bandwidth (ERB) of
# f / EAR_QUALITY + MIN_ERB_HZ.
EAR_QUALITY = 9.26449
MIN_ERB_HZ = 24.7
GAMMATONE_ERBS = 1.019
"""The bandwidth parameter, in ERBs, that gives a fourth-order gammatone filter a width of one ERB."""


def _bin_hz(rate_hz: int, fft_samples: int) -> FloatArray:
    return np.fft.rfftfreq(fft_samples, 1 / rate_hz)


def _htk_mel(hz: FloatArray | float) -> FloatArray:
    return np.asarray(2595 * np.log10(1 + hz / 700))


def interpolation_bank(positions: FloatArray, n_bands: int) -> FloatArray:
    """Shares each input between the two bands around its position, which counts in bands from 0."""
    return np.asarray(np.maximum(1 - np.abs(positions[:, None] - np.arange(n_bands)), 0), np.float32)


def lm_bank(*, rate_hz: int, fft_samples: int, n_bands: int) -> FloatArray:
    """Table 1 of Bergstra, Mandel and Eck (2010): the first band peaks at 0 Hz, the last ends at Nyquist."""
    mels = _htk_mel(_bin_hz(rate_hz, fft_samples))
    return interpolation_bank(mels / _htk_mel(rate_hz / 2) * n_bands, n_bands)


def htk_bank(*, rate_hz: int, fft_samples: int, n_bands: int, fmax_hz: float) -> FloatArray:
    """Triangles of height 1 on HTK's mel scale, between 0 Hz and `fmax_hz`."""
    edges_hz = 700 * (10 ** (np.linspace(0, _htk_mel(fmax_hz), n_bands + 2) / 2595) - 1)
    return _triangles(_bin_hz(rate_hz, fft_samples), edges_hz).astype(np.float32)


def slaney_bank(
    *, rate_hz: int, fft_samples: int, n_bands: int, fmin_hz: float = 0.0, fmax_hz: float | None = None
) -> FloatArray:
    """Triangles of equal area on Slaney's mel scale: librosa's default. `fmax_hz` defaults to Nyquist."""
    knees = np.array([fmin_hz, fmax_hz or rate_hz / 2]) / SLANEY_KNEE_HZ
    low, high = SLANEY_KNEE_MEL * np.minimum(knees, 1) + np.log(np.maximum(knees, 1)) / SLANEY_LOG_STEP
    mels = np.linspace(low, high, n_bands + 2)
    above_knee = np.exp(SLANEY_LOG_STEP * (mels - SLANEY_KNEE_MEL))
    edges_hz = SLANEY_KNEE_HZ * np.where(mels < SLANEY_KNEE_MEL, mels / SLANEY_KNEE_MEL, above_knee)
    heights = 2 / (edges_hz[2:] - edges_hz[:-2])
    return np.asarray(_triangles(_bin_hz(rate_hz, fft_samples), edges_hz) * heights, np.float32)


def _triangles(bin_hz: FloatArray, edges_hz: FloatArray) -> FloatArray:
    widths_hz = np.diff(edges_hz)
    rising = (bin_hz[:, None] - edges_hz[:-2]) / widths_hz[:-1]
    falling = (edges_hz[2:] - bin_hz[:, None]) / widths_hz[1:]
    return np.asarray(np.maximum(np.minimum(rising, falling), 0))


def erb_centres_hz(*, n_bands: int, fmin_hz: float, fmax_hz: float) -> FloatArray:
    """Rising frequencies, evenly spaced on the ERB scale from `fmin_hz` to one step short of `fmax_hz`."""
    offset_hz = EAR_QUALITY * MIN_ERB_HZ
    return np.geomspace(fmin_hz + offset_hz, fmax_hz + offset_hz, n_bands, endpoint=False) - offset_hz


def gammatone_bank(*, rate_hz: int, fft_samples: int, centres_hz: FloatArray) -> FloatArray:
    """The magnitude responses of Slaney's (1993) fourth-order gammatone filters, each 1 at its centre."""
    angles = 2 * np.pi * centres_hz / rate_hz
    radii = np.exp(-2 * np.pi * GAMMATONE_ERBS * (centres_hz / EAR_QUALITY + MIN_ERB_HZ) / rate_hz)
    poles = radii * np.exp(1j * angles)

    def response(hz: FloatArray) -> FloatArray:
        # Four second-order sections share a pair of poles, and each has a real zero of its own.
        z = np.exp(2j * np.pi * hz / rate_hz)
        gain: FloatArray = np.abs((z - poles) * (z - poles.conj())) ** -4.0
        for slope in (2**0.5 + 1, 2**0.5 - 1, 1 - 2**0.5, -1 - 2**0.5):
            gain *= np.abs(z - poles.real - slope * poles.imag)
        return gain

    return (response(_bin_hz(rate_hz, fft_samples)[:, None]) / response(centres_hz)).astype(np.float32)
