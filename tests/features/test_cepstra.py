"""lm, mfcc and gfcc, against their definitions worked out with other libraries."""

import gammatone.filters
import librosa
import numpy as np
import pytest
import scipy.fft
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from audiotag import registry
from audiotag.dsp.filterbanks import lm_bank
from audiotag.errors import UsageError

RATE_HZ = 22_050
FRAMING = {"n_fft": 1024, "hop_length": 1024, "center": False}
TIMES_S = np.arange(RATE_HZ) / RATE_HZ
NOISE = np.random.default_rng(0).normal(0, 0.01, RATE_HZ)
AUDIO = (0.5 * scipy.signal.chirp(TIMES_S, 100, 1, 8000) + NOISE).astype(np.float32)


def extract(text, audio=AUDIO):
    return registry.feature(text).impl.extract(audio)


def test_lm_is_equation_3():
    magnitudes = np.abs(librosa.stft(AUDIO, window="boxcar", **FRAMING)).T
    expected = np.log10(magnitudes @ lm_bank(rate_hz=RATE_HZ, fft_samples=1024, n_bands=128) + 1e-4) + 4
    assert_allclose(extract("lm"), expected, atol=1e-3)


def test_lm_of_silence_is_zero():
    assert_array_equal(extract("lm", np.zeros(4096, np.float32)), np.zeros((4, 128)))


@given(st.sampled_from([1, 2, 4, 8, 16, 32, 64, 128]), st.floats(0, 1))
def test_merged_bands_equal_a_coarser_lm(n_bands, gain):
    lm, audio = registry.feature("lm").impl, AUDIO * gain
    assert_allclose(lm.reduce(lm.extract(audio), n_bands), extract(f"lm:bands={n_bands}", audio), atol=1e-4)


@pytest.mark.parametrize(
    ("rate_hz", "samples"), [(16_000, 512), (22_050, 1024), (32_000, 1024), (44_100, 2048)]
)
def test_frames_last_25_to_50_ms(rate_hz, samples):
    assert registry.feature(f"lm:rate={rate_hz}").impl.window_samples == samples


def test_mfcc_is_the_dct_of_lm_and_reduces_by_truncation():
    expected = librosa.feature.mfcc(S=extract("lm").T, n_mfcc=32).T
    mfcc = registry.feature("mfcc").impl
    assert_allclose(mfcc.reduce(mfcc.extract(AUDIO), 32), expected, atol=1e-4)


def test_htk_mfcc_matches_librosa():
    bands = librosa.feature.melspectrogram(
        y=AUDIO,
        sr=RATE_HZ,
        window=np.hamming(1024),
        power=1,
        n_mels=36,
        fmax=4000,
        htk=True,
        norm=None,
        **FRAMING,
    )
    assert_allclose(extract("mfcc:form=htk"), librosa.feature.mfcc(S=np.log(bands), n_mfcc=16).T, atol=1e-3)


def test_gfcc_matches_the_gammatone_package():
    filters = gammatone.filters.make_erb_filters(
        RATE_HZ, gammatone.filters.centre_freqs(RATE_HZ, 40, 40)[::-1]
    )
    responses = np.abs(np.fft.rfft(gammatone.filters.erb_filterbank(np.eye(1, 8192)[0], filters)))[:, ::8]
    powers = np.abs(librosa.stft(AUDIO, window=np.hanning(1024), **FRAMING)) ** 2
    expected = scipy.fft.dct(10 * np.log10(responses @ powers).T, norm="ortho")[:, 1:14]
    assert_allclose(extract("gfcc"), expected, atol=1e-3)  # values reach 100


def test_gfcc_ignores_level():
    assert_allclose(extract("gfcc", AUDIO / 30), extract("gfcc"), atol=1e-3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("lm:bands=0", "bands must be from 1 to 512"),
        ("lm:bands=100000000", "bands must be from 1 to 512"),
        ("lm:rate=22", "rate must be from 8000"),
        ("mfcc:form=htk,bands=40", "always has 36 bands"),
        ("gfcc:coefficients=40", "from 1 to 39"),
        ("scale:coefficients=0", "from 1 to 256"),
    ],
)
def test_impossible_options_are_refused(text, cause):
    with pytest.raises(UsageError, match=cause):
        registry.feature(text)
