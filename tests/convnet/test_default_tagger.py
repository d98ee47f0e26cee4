"""What the shipped tagger promises: a wide vocabulary, steady answers, and silence on what is not music."""

from collections import Counter

import numpy as np
import pytest
from scipy import signal

import audiotag
from audiotag_plugins.features.convnet.weights import read_network

RATE_HZ = 16_000
TIME_S = np.arange(10 * RATE_HZ) / RATE_HZ
WHITE = np.random.default_rng(0).normal(0, 0.1, len(TIME_S))
NOT_MUSIC = {
    "white": WHITE,
    "brown": signal.lfilter([0.1], [1, -0.99], WHITE),
    "tone": 0.5 * np.sin(2 * np.pi * 1000 * TIME_S),
    "hum": 0.1 * signal.sawtooth(2 * np.pi * 50 * TIME_S),
    "sweep": 0.5 * signal.chirp(TIME_S, 30, 10, 7000, "logarithmic"),
}


def tag(paths):
    return list(audiotag.tag(paths, jobs=1, album_agreement=False))


def test_its_vocabulary():
    labels = audiotag.load_tagger().labels
    kinds = Counter(label.kind for label in labels if label.threshold < 1)
    assert kinds["genre"] >= 20
    assert kinds["mood"] + kinds["other"] >= 25
    gtzan = "Blues Classical Country Disco Hip-Hop Jazz Metal Pop Reggae Rock"
    others = "Electronic House Techno Ambient Folk Soul Funk Punk Indie"
    assert {*gtzan.split(), *others.split()} <= {label.name for label in labels}


def test_it_was_fitted_on_the_network_that_ships():
    (feature,) = audiotag.load_tagger().features
    assert list(feature.impl.files().values()) == [read_network("builtin")]


def test_noise_and_tones_get_no_label(write_audio, tmp_path):
    results = tag(
        [write_audio(tmp_path / f"{name}.wav", sound, RATE_HZ) for name, sound in NOT_MUSIC.items()]
    )
    assert [(r.genres, r.tags, "speech or noise" in r.reason) for r in results] == [((), (), True)] * 5


def test_level_codec_rate_and_a_silent_intro_do_not_change_the_genre(groove, write_audio, tmp_path):
    versions = {
        "plain.wav": (groove, RATE_HZ),
        "quiet.wav": (groove / 40, RATE_HZ),
        "coded.mp3": (groove, RATE_HZ),
        "resampled.flac": (signal.resample_poly(groove, 3, 1), 3 * RATE_HZ),
        "late.wav": (np.pad(groove, (20 * RATE_HZ, 0)), RATE_HZ),
    }
    results = tag([write_audio(tmp_path / name, *version) for name, version in versions.items()])
    assert [result.genres[0].label for result in results] == ["Electronic"] * 5


@pytest.mark.parametrize("genre", ["Classical", "Hip-Hop", "Jazz", "Metal"])
def test_real_music_gets_its_genre(shared, genre):
    """These clips helped to fit it, so this guards the wiring and measures nothing."""
    clips = sorted((shared / "gtzan/genres" / genre.lower().replace("-", "")).iterdir())[::10]
    assert sum(genre in [each.label for each in result.genres] for result in tag(clips)) >= 7
