import librosa
import numpy as np
import scipy.fft
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from audiotag.dsp.transforms import autocorrelation, dct_matrix, mellin_grid


@given(st.integers(1, 300))
def test_dct_matches_scipy(size):
    assert_allclose(dct_matrix(size), scipy.fft.dct(np.eye(size), norm="ortho"), atol=1e-6)


@given(st.integers(1, 300))
def test_autocorrelation_does_not_wrap_round(size):
    row = np.random.default_rng(size).normal(size=size)
    assert_allclose(autocorrelation(row[None])[0], np.correlate(row, row, "full")[size - 1 :], atol=1e-9)


def test_mellin_transform_matches_librosa():
    rows = np.random.default_rng(0).normal(size=(3, 397))
    assert_allclose(np.fft.rfft(rows @ mellin_grid(397, 512)), librosa.fmt(rows, n_fmt=512), atol=1e-9)


def test_scale_magnitudes_ignore_stretching_but_not_shape():
    def magnitudes(stretch, cycles):
        times = np.arange(400) / (250 * stretch)
        row = np.where(times < 1, np.sin(2 * np.pi * cycles * times), 0) / np.sqrt(stretch)
        return np.abs(np.fft.rfft(row @ mellin_grid(400, 512)))

    plain = magnitudes(1, cycles=3)
    assert np.abs(magnitudes(1.5, cycles=3) - plain).max() < 0.01 * plain.max()
    assert np.abs(magnitudes(1, cycles=5) - plain).max() > 0.3 * plain.max()
