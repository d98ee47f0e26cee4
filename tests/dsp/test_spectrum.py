import librosa
import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from audiotag.dsp.spectrum import frame, hamming, hann, spectrogram, to_db


@given(st.integers(0, 200), st.integers(1, 50), st.integers(1, 60))
def test_frames_are_every_whole_slice_and_no_more(n_samples, frame_samples, hop_samples):
    signal = np.arange(n_samples, dtype=np.float32)
    starts = range(0, n_samples - frame_samples + 1, hop_samples)
    expected = np.reshape([signal[start : start + frame_samples] for start in starts], (-1, frame_samples))
    assert_array_equal(frame(signal, frame_samples=frame_samples, hop_samples=hop_samples), expected)


def test_windows_match_scipy():
    assert_allclose(hann(64), scipy.signal.windows.hann(64, sym=False), atol=1e-7)
    assert_allclose(hann(64, periodic=False), scipy.signal.windows.hann(64), atol=1e-7)
    assert_allclose(hamming(64), scipy.signal.windows.hamming(64), atol=1e-7)


@pytest.mark.parametrize("power", [1, 2])
def test_spectrogram_matches_librosa_across_blocks(power):
    audio = np.random.default_rng(0).uniform(-1, 1, 100_000).astype(np.float32)
    expected = np.abs(librosa.stft(audio, n_fft=512, hop_length=200, center=False)).T ** power
    actual = spectrogram(audio, frame_samples=512, hop_samples=200, window=hann(512), power=power)
    assert actual.dtype == np.float32
    assert_allclose(actual, expected, atol=1e-5 * expected.max())  # float32 rounding


def test_decibels_have_a_floor():
    assert_allclose(to_db(np.array([100.0, 1.0, 0.0]), floor_db=-60), [20, 0, -60])


@given(st.integers(1, 100), st.floats(0, 0.2))
def test_a_bank_acts_as_a_matrix_wherever_its_zeros_lie(n_bands, density):
    rng = np.random.default_rng(n_bands)
    audio = rng.normal(size=2000).astype(np.float32)
    bank = (rng.random((65, n_bands)) < density**3).astype(np.float32)
    framing = {"frame_samples": 128, "hop_samples": 64}
    assert_allclose(spectrogram(audio, bank=bank, **framing), spectrogram(audio, **framing) @ bank, rtol=1e-5)
