import math

import gammatone.filters
import librosa
import numpy as np
import pytest
from numpy.testing import assert_allclose

from audiotag.dsp.filterbanks import erb_centres_hz, gammatone_bank, htk_bank, lm_bank, slaney_bank


@pytest.mark.parametrize(
    ("rate_hz", "fft_samples", "n_bands", "limits"),
    [(16_000, 512, 96, (0, None)), (22_050, 1024, 40, (0, None)), (44_100, 2048, 20, (1500, 9000))],
)
def test_slaney_bank_matches_librosa(rate_hz, fft_samples, n_bands, limits):
    expected = librosa.filters.mel(
        sr=rate_hz, n_fft=fft_samples, n_mels=n_bands, fmin=limits[0], fmax=limits[1]
    )
    actual = slaney_bank(
        rate_hz=rate_hz, fft_samples=fft_samples, n_bands=n_bands, fmin_hz=limits[0], fmax_hz=limits[1]
    )
    assert_allclose(actual, expected.T, atol=1e-7)  # float32 reference


def test_htk_bank_matches_librosa():
    expected = librosa.filters.mel(sr=22_050, n_fft=1024, n_mels=36, fmax=4000, htk=True, norm=None)
    assert_allclose(
        htk_bank(rate_hz=22_050, fft_samples=1024, n_bands=36, fmax_hz=4000), expected.T, atol=1e-6
    )


@pytest.mark.parametrize("n_bands", [16, 32, 128])
def test_lm_bank_is_the_papers_table_1(n_bands):
    n_bins, nyquist_hz = 512, 11_025
    expected = np.zeros((n_bins + 1, n_bands + 1))  # the paper needs a spare band, which is then dropped
    for i in range(n_bins):
        position = n_bands * math.log10(1 + i * nyquist_hz / n_bins / 700) / math.log10(1 + nyquist_hz / 700)
        j = math.floor(position)
        expected[i, j : j + 2] = 1 - (position - j), position - j
    assert_allclose(lm_bank(rate_hz=22_050, fft_samples=1024, n_bands=n_bands), expected[:, :-1], atol=1e-6)


def test_gammatone_bank_is_the_response_of_the_gammatone_packages_filters():
    centres_hz = erb_centres_hz(n_bands=40, fmin_hz=40, fmax_hz=11_025)
    assert_allclose(centres_hz, gammatone.filters.centre_freqs(22_050, 40, 40)[::-1])
    impulse = np.eye(1, 8192)[0]  # long enough for the lowest filter to ring out
    ringing = gammatone.filters.erb_filterbank(
        impulse, gammatone.filters.make_erb_filters(22_050, centres_hz)
    )
    actual = gammatone_bank(rate_hz=22_050, fft_samples=1024, centres_hz=centres_hz)
    assert_allclose(actual, np.abs(np.fft.rfft(ringing))[:, ::8].T, atol=1e-6)
