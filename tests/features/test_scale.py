import functools
import itertools

import librosa
import numpy as np
import pytest
import scipy.fft
from numpy.testing import assert_allclose

from audiotag import registry

RATE_HZ = 22_050
RHYTHMS = {  # one bar of four beats (three for the waltz): beat -> level
    "march": (4, {0: 1, 1: 1, 2: 1, 3: 1}),
    "clave": (4, {0: 1, 0.75: 1, 1.5: 1, 2.5: 1, 3: 1}),
    "shuffle": (4, {beat + late: 1 for beat in range(4) for late in (0, 2 / 3)}),
    "waltz": (3, {0: 1, 1: 0.3, 1.5: 0.3, 2: 0.3}),
}


def drums(rhythm, tempo_bpm, seed=0, duration_s=16):
    rng = np.random.default_rng(seed)
    bar_beats, strokes = RHYTHMS[rhythm]
    audio = rng.normal(0, 0.003, (duration_s + 1) * RATE_HZ)
    for bar, (beat, level) in itertools.product(range(20), strokes.items()):
        start = round((bar * bar_beats + beat) * 60 / tempo_bpm * RATE_HZ)
        if start < duration_s * RATE_HZ:
            audio[start : start + 3000] += rng.normal(0, 0.2 * level, 3000) * np.exp(-np.arange(3000) / 500)
    return audio[: duration_s * RATE_HZ].astype(np.float32)


@functools.cache
def describe(rhythm, tempo_bpm):
    vector = registry.feature("scale").impl.extract(drums(rhythm, tempo_bpm, seed=tempo_bpm)).mean(axis=0)
    return vector / np.linalg.norm(vector)


@pytest.mark.parametrize("tempo_bpm", [96, 108, 132, 144])
@pytest.mark.parametrize("rhythm", RHYTHMS)
def test_tempo_changes_of_20_percent_matter_less_than_the_rhythm(rhythm, tempo_bpm):
    similarities = {other: describe(rhythm, tempo_bpm) @ describe(other, 120) for other in RHYTHMS}
    assert similarities.pop(rhythm) > max(0.93, *similarities.values())


def test_unlike_rhythms_are_far_apart():
    assert describe("clave", 120) @ describe("march", 120) < 0.7


def test_matches_the_same_steps_in_librosa():
    audio = drums("clave", 120)
    expected = []
    for start_s in (0, 4, 8):
        window = audio[start_s * RATE_HZ : (start_s + 8) * RATE_HZ]
        bands = librosa.feature.melspectrogram(y=window, n_fft=1024, hop_length=441, n_mels=40, center=False)
        onsets = librosa.onset.onset_strength(S=librosa.power_to_db(bands), center=False)[1:]
        onsets = np.convolve(onsets, np.hanning(6)[1:-1], "valid")
        lags = librosa.util.normalize(librosa.autocorrelate(onsets - onsets.mean()))
        expected.append(scipy.fft.dct(np.abs(librosa.fmt(lags, n_fmt=512)), norm="ortho")[1:61])
    assert_allclose(registry.feature("scale").impl.extract(audio), expected, atol=1e-5)
