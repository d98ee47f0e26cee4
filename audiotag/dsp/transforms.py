"""Transforms of rows. The linear ones are matrices, by which rows are multiplied."""

import numpy as np

from audiotag.plugin import FloatArray

MELLIN_START_SAMPLES = 0.5


def dct_matrix(n_inputs: int) -> FloatArray:
    """(n_inputs, n_inputs): the orthonormal type-II DCT. Column k yields coefficient k."""
    phases = np.pi / n_inputs * np.outer(np.arange(n_inputs) + 0.5, np.arange(n_inputs))
    matrix: FloatArray = np.sqrt(2 / n_inputs) * np.cos(phases)
    matrix[:, 0] /= np.sqrt(2)
    return matrix.astype(np.float32)


def autocorrelation(rows: FloatArray) -> FloatArray:
    """(n_rows, n_samples) -> the same shape: sums of products at each lag from 0, without wrapping round."""
    n_samples = rows.shape[1]
    fft_samples = 1 << (2 * n_samples - 1).bit_length()
    return np.fft.irfft(np.abs(np.fft.rfft(rows, fft_samples)) ** 2)[:, :n_samples]


def mellin_grid(n_inputs: int, n_bins: int) -> FloatArray:
    """(n_inputs, n_bins): the first half of the fast Mellin transform (De Sena and Rocchesso, 2007).

    It resamples a row at exponentially spaced times, by a cubic spline, and weights it by the root of time.
    Stretching the row then merely shifts the result, so the magnitudes of its FFT, which is the scale
    transform, stay as they were. The grid and the scaling are librosa's.
    """
    from scipy.interpolate import make_interp_spline

    times = np.geomspace(MELLIN_START_SAMPLES, n_inputs, n_bins + 1, endpoint=False)[:-1]
    times = np.minimum(times, n_inputs - 1)
    resample = make_interp_spline(np.arange(n_inputs), np.eye(n_inputs))(times).T
    return np.asarray(resample * np.sqrt(times) / n_bins)
