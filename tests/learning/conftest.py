"""A small labelled collection: noise in a low, middle or high band."""

import numpy as np
import pytest

RATE_HZ = 22_050
BANDS_HZ = {"Low": (60, 500), "Middle": (800, 2_500), "High": (4_000, 9_000)}


@pytest.fixture(scope="session")
def band_noise():
    def make(labels, seed, seconds=3.2):
        rng = np.random.default_rng(seed)
        n_samples = int(seconds * RATE_HZ)
        frequencies = np.fft.rfftfreq(n_samples, 1 / RATE_HZ)
        gain = 0.01 + sum(
            (frequencies > BANDS_HZ[name][0]) & (frequencies < BANDS_HZ[name][1]) for name in labels
        )
        audio = np.fft.irfft(np.fft.rfft(rng.normal(size=n_samples)) * gain, n_samples)
        return audio / np.abs(audio).max() * rng.uniform(0.3, 0.8)

    return make


@pytest.fixture(scope="session")
def music(tmp_path_factory, write_audio, band_noise):
    """Ten clips in each label's subfolder. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("music")
    for offset, label in enumerate(BANDS_HZ):
        for number in range(10):
            write_audio(folder / label / f"{number}.wav", band_noise([label], 100 * offset + number))
    return folder


@pytest.fixture(scope="session")
def unheard(tmp_path_factory, write_audio, band_noise):
    """Two other clips of each label."""
    folder = tmp_path_factory.mktemp("unheard")
    for offset, label in enumerate(BANDS_HZ):
        for number in range(2):
            write_audio(folder / label / f"{number}.flac", band_noise([label], 1000 + 10 * offset + number))
    return folder
