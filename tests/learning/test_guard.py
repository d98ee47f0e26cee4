"""The guard: silence on what a single-label tagger never learnt."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import audiotag
from audiotag.learning import archive, evaluation
from audiotag.learning.guard import KEPT_SHARE, Guard, held_out_limit
from audiotag.learning.splits import Links, guard_folds

SMALL = {"features": ["lm:bands=8"], "summary": "m", "jobs": 1}
VERSION_2 = Path(__file__).parent / "files" / "version2.tagger"
"""High and Low on `lm:bands=4`, with a guard. Never write it again."""


def draw(rng, n_artists, tracks_each):
    """Two labels, whose artists each have a sound of their own. -> vectors, targets and artists."""
    artists = np.repeat(np.arange(n_artists), tracks_each)
    targets = np.eye(2, dtype=np.float32)[artists % 2]
    vectors = rng.normal(size=(n_artists, 20))[artists] + 0.3 * rng.normal(size=(len(artists), 20))
    return (vectors + targets[:, :1]).astype(np.float32), targets, artists


def fit(vectors, targets, artists):
    links = Links([str(track) for track in range(len(targets))], artists)
    limit = held_out_limit(vectors, targets, guard_folds(targets, links))
    return Guard.fit(vectors, targets, np.ones(len(targets), bool), limit)


def test_the_limit_holds_for_new_artists_because_it_is_set_on_whole_ones():
    rng = np.random.default_rng(0)
    vectors, targets, artists = draw(rng, 20, 10)
    new, new_targets, _ = draw(rng, 2000, 1)
    by_artist, by_track = (
        (fit(vectors, targets, names).strangeness(new, new_targets) < 0.5).mean()
        for names in ([f"artist {number}" for number in artists], [""] * len(artists))
    )
    assert by_track < KEPT_SHARE - 0.1 < by_artist < 1


@given(seed=st.integers(0, 99), log_gain=st.floats(-4, 4), offset=st.floats(-50, 50))
def test_units_and_constant_values_do_not_matter(seed, log_gain, offset):
    vectors, targets, artists = draw(np.random.default_rng(seed), 30, 1)
    gains = 10 ** np.linspace(0, log_gain, 20, dtype=np.float32)
    changed = np.pad((vectors + offset) * gains, ((0, 0), (30, 30)), constant_values=(0, 7.1))
    expected, actual = (
        fit(v, targets, [""] * len(artists)).strangeness(v, targets) for v in (vectors, changed)
    )
    assert_allclose(actual, expected, atol=1e-3)
    assert expected.std() > 0


@pytest.fixture(scope="module")
def two_bands(music, tmp_path_factory):
    folder = tmp_path_factory.mktemp("two") / "music"
    return shutil.copytree(music, folder, ignore=shutil.ignore_patterns("Middle"))


def test_an_unlearnt_sound_gets_no_label(cli, two_bands, unheard):
    def said(*options):
        recipe = ("--feature", "lm:bands=8", "--summary", "m", "--jobs", 1)
        cli("train", "--dataset", "folder", "--data", two_bands, "--overwrite", *recipe, *options)
        files = cli("tag", unheard, "--tagger", "folder", "--threshold", 0.5, "--format", "json").json
        return [file.get("reason") or file["genres"][0]["label"] for file in files]

    assert said()[1::2] == ["High", "Low", "sounds like none of its labels"]
    assert set(said("--no-guard")) == {"High", "Low"}


def test_a_jazz_and_classical_tagger_keeps_silent_on_metal(shared, tmp_path):
    clips = {
        name: sorted((shared / "gtzan" / "genres" / name).iterdir())
        for name in ("classical", "jazz", "metal")
    }
    for genre in ("classical", "jazz"):
        (tmp_path / genre).mkdir()
        for clip in clips[genre][::5]:
            shutil.copy(clip, tmp_path / genre)
    tagger = audiotag.train("folder", tmp_path, jobs=1).tagger
    unguarded = replace(tagger, heads=[replace(tagger.heads[0], guard=None)])

    def answered(paths, tagger):
        return np.mean([bool(result.genres) for result in audiotag.tag(paths, tagger=tagger, jobs=1)])

    assert answered(clips["metal"][::10], tagger) <= 0.1 < 0.7 <= answered(clips["metal"][::10], unguarded)
    assert answered(clips["jazz"][2::10] + clips["classical"][2::10], tagger) >= 0.7


def test_evaluate_counts_its_silence_and_keeps_the_accuracy(
    music, band_noise, write_audio, tmp_path, monkeypatch
):
    folder = shutil.copytree(music, tmp_path / "music")
    write_audio(folder / "Low" / "odd.wav", band_noise(["Low"], 7) / 1000)
    guarded = audiotag.evaluate("folder", folder, **SMALL).pooled
    fit_head = evaluation.fit_head
    monkeypatch.setattr(evaluation, "fit_head", lambda *given: fit_head(*given[:-1], None))
    unguarded = audiotag.evaluate("folder", folder, **SMALL).pooled
    assert_array_equal(guarded.probabilities, unguarded.probabilities)
    assert (guarded.accepted.sum(), unguarded.accepted.sum()) == (30, 31)


@pytest.mark.parametrize(("guard", "version"), [(True, 2), (False, 1)])
def test_only_a_guard_needs_version_2(two_bands, guard, version):
    training = audiotag.train("folder", two_bands, guard=guard, **SMALL)
    assert archive.read(training.path)["version"] == version
    assert audiotag.load_tagger(training.path).identity == training.tagger.identity


def test_version_2_still_gives_its_answers(unheard):
    results = audiotag.tag(sorted(unheard.glob("*/0.flac")), tagger=VERSION_2, jobs=1)
    assert [result.reason or result.genres[0].label for result in results] == [
        "High",
        "Low",
        "sounds like none of its labels",
    ]


@pytest.mark.parametrize("change", [{"limit": 0}, {"centres": np.ones((1, 4))}, {"gains": np.ones((2, 3))}])
def test_a_guard_that_does_not_fit_is_refused(tmp_path, change):
    content = archive.read(VERSION_2)
    content["heads"][0]["guard"] |= change
    archive.write(tmp_path / "changed", content)
    with pytest.raises(audiotag.FileError, match="damaged"):
        audiotag.load_tagger(tmp_path / "changed")
