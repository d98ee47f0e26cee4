"""MAP, and the two datasets of samples."""

import itertools
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from audiotag import registry
from audiotag.errors import FileError
from audiotag.matching import evaluate_matching
from audiotag.matching.evaluation import average_precision, chance_average_precision
from audiotag.plugin import no_progress
from audiotag.testing import check_plugin
from matching.synthesis import RATE_HZ, tune


@given(st.lists(st.booleans(), min_size=2, max_size=30).filter(any))
def test_average_precision_agrees_with_scikit_learn(truth):
    expected = average_precision_score(truth, -np.arange(len(truth)))
    assert average_precision(range(len(truth)), set(np.flatnonzero(truth))) == pytest.approx(expected)


def test_an_original_that_is_not_returned_scores_zero():
    assert average_precision(["a", "b"], {"a", "c"}) == 0.5


@pytest.mark.parametrize("relevant", [{0}, {0, 1}, {0, 1, 2, 3}])
def test_chance_is_the_mean_over_all_orders(relevant):
    expected = np.mean([average_precision(order, relevant) for order in itertools.permutations(range(5))])
    assert chance_average_precision(len(relevant), 5) == pytest.approx(expected)


def test_evaluate_scores_each_tier(cli, originals, query, tmp_path, write_audio):
    write_audio(tmp_path / "queries" / "none.wav", tune(60, 3), RATE_HZ)
    write_audio(tmp_path / "queries" / "mislabelled.wav", tune(0, 3), RATE_HZ)
    write_audio(tmp_path / "queries" / "silent.wav", np.zeros(RATE_HZ), RATE_HZ)
    shutil.move(query, tmp_path / "queries")
    rows = ["query.wav;1.WAV;Good", "none.wav;;none", "mislabelled.wav;2.wav;wrong", "silent.wav;0.wav;lost"]
    (tmp_path / "truth.csv").write_text("\r\n".join(["My samples", "Query;Original;Tier", "", *rows]))
    check_plugin("dataset", "samples", data=tmp_path)
    good, none, wrong, lost, overall = cli(
        "evaluate", "--dataset", "samples", "--data", tmp_path, "--format", "json"
    ).json
    assert (good["split"], good["map"], good["found"], good["false_matches"]) == ("good", 1, 1, 0)
    assert (none["map"], none["false_matches"]) == (None, 0)
    assert (wrong["top1"], wrong["false_matches"], lost["map"]) == (0, 1, 0)
    assert (overall["queries"], overall["originals"], overall["top1"]) == (4, 3, 0.3333)
    assert "A random order scores 0.611" in cli("evaluate", "--dataset", "samples", "--data", tmp_path).stdout


def test_a_truth_file_that_names_a_missing_file_gives_the_line(originals, tmp_path):
    (tmp_path / "truth.csv").write_text("query,original\n0.wav,1.wav\n1.wav,9.wav\n")
    with pytest.raises(FileError, match=r"line 3: original '9\.wav' names no audio"):
        evaluate_matching("samples:queries=originals", tmp_path)


def test_encoders_are_fitted_fold_by_fold(tmp_path, write_audio):
    lines = ["sample_id,original_track_id,sample_track_id"]
    for number in range(10):
        for track, seed in ((f"T0{number}0", number), (f"T0{number}1", 100 + number)):
            write_audio(tmp_path / f"{track}.wav", tune(seed, 1, semitones=-6 * number), RATE_HZ)
        lines.append(f"S{number},T0{number}0,T0{number}1")
    (tmp_path / "samples.csv").write_text("\r".join(lines))
    check_plugin("dataset", "sample100", data=tmp_path)
    recipe = {"features": ["lm:bands=32"], "models": ["kmeans:words=12"], "jobs": 1}
    (overall,) = evaluate_matching("sample100", tmp_path, **recipe)
    assert overall["map"] > 1.5 * overall["chance_map"]
    assert (overall["queries"], overall["map_std"] > 0) == (10, True)
    assert evaluate_matching("sample100", tmp_path, max_folds=2, **recipe)[0]["queries"] == 2


def test_sample100_as_published(shared, tmp_path):
    shutil.copy(shared / "labels" / "sample100_samples.csv", tmp_path / "samples.csv")
    for line in (shared / "labels" / "sample100_tracks.csv").read_text(errors="replace").splitlines():
        if line.startswith("T"):
            (tmp_path / f"{line[:4]}.wav").touch()
    corpus = registry.dataset("sample100").impl.load(tmp_path, no_progress)
    split = corpus.splits[corpus.default_split]()
    sampled = {original for track in corpus.tracks for original in track.labels}
    assert (len(split.test), len(sampled)) == (75, 68)
    assert set(corpus.tracks[split.test[0]].labels) == {str(tmp_path / "T002.wav")}
