"""Metrics against scikit-learn; calibration and thresholds against known probabilities."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn import metrics as reference

from audiotag.learning.calibration import NEVER, calibrate, choose_thresholds, lowest_threshold
from audiotag.learning.metrics import Curve, Predictions, across_folds


@given(st.lists(st.tuples(st.integers(0, 8), st.booleans()), min_size=2, max_size=40))
def test_areas_agree_with_scikit_learn_also_under_ties(pairs):
    scores, truth = map(np.array, zip(*pairs, strict=True))
    assume(0 < truth.sum() < len(truth))
    curve = Curve.of(scores / 8, truth)
    assert curve.roc_auc == pytest.approx(reference.roc_auc_score(truth, scores))
    assert curve.pr_auc == pytest.approx(reference.average_precision_score(truth, scores))


def drawn(n_tracks, seed=0):
    """Log-odds of four labels, and one label drawn from them for each track."""
    rng = np.random.default_rng(seed)
    scores = rng.normal(0, 2, (n_tracks, 4)).astype(np.float32)
    return scores, np.eye(4, dtype=np.float32)[(scores + rng.gumbel(size=scores.shape)).argmax(axis=1)]


def test_single_label_scores_agree_with_scikit_learn():
    scores, targets = drawn(200)
    probabilities = softmax(scores, axis=1)
    predictions = Predictions("label", targets, probabilities, probabilities > 0.6)
    true, likeliest = targets.argmax(axis=1), scores.argmax(axis=1)
    assert (predictions.confusion() == reference.confusion_matrix(true, likeliest)).all()
    assert predictions.overall() == pytest.approx(
        {
            "accuracy": reference.accuracy_score(true, likeliest),
            "answered": np.mean(probabilities.max(axis=1) > 0.6),
            "precision": reference.precision_score(targets, probabilities > 0.6, average="micro"),
        }
    )
    recalls = [label["recall"] for label in predictions.by_label()]
    assert recalls == pytest.approx(reference.recall_score(targets, probabilities > 0.6, average=None))


def test_tag_scores_agree_with_scikit_learn():
    scores, targets = drawn(200)
    presence = Predictions("presence", targets, expit(scores), scores > 0).overall()
    assert presence["roc_auc"] == pytest.approx(reference.roc_auc_score(targets, scores))
    assert presence["pr_auc"] == pytest.approx(reference.average_precision_score(targets, scores))
    assert presence["error_rate"] == pytest.approx(reference.hamming_loss(targets, scores > 0))
    shares = softmax(scores, axis=1)
    frequency = Predictions("frequency", targets, shares, shares[:, :3] > 0.5).overall()
    assert frequency["cross_entropy"] == pytest.approx(reference.log_loss(targets, shares), rel=1e-5)
    assert frequency["roc_auc"] == pytest.approx(reference.roc_auc_score(targets[:, :3], shares[:, :3]))


def test_an_undefined_score_is_left_out_of_the_mean():
    assert np.isnan(Curve.of(np.array([0.1, 0.2]), np.array([False, False])).roc_auc)
    scores = across_folds([{"a": 0.2}, {"a": np.nan}, {"a": 0.4}])
    assert scores == pytest.approx({"a": 0.3, "a_std": 0.02**0.5})


@pytest.mark.parametrize("exaggeration", [0.25, 5])
def test_temperature_undoes_exaggeration(exaggeration):
    scores, targets = drawn(4000)
    assert calibrate(scores * exaggeration, targets, "label").scale * exaggeration == pytest.approx(
        1, abs=0.1
    )


@pytest.mark.parametrize(("gain", "shift"), [(0.3, 2), (1, 0), (8, -20)])
def test_each_tag_gets_its_true_probability_back(gain, shift):
    rng = np.random.default_rng(0)
    log_odds = rng.normal([0, -4], [2, 1.5], (20_000, 2))
    targets = (rng.random(log_odds.shape) < expit(log_odds)).astype(np.float32)
    scores = (log_odds * gain + shift).astype(np.float32)
    recovered = calibrate(scores, targets, "presence").apply(scores, "presence")
    assert np.abs(recovered - expit(log_odds)).mean() < 0.006


@pytest.mark.parametrize("kind", ["label", "presence"])
def test_a_few_easy_tracks_do_not_yield_certainty(kind):
    targets = np.tile(np.eye(2, dtype=np.float32), (3, 1))
    scores = 40 * targets - 20
    assert 0.7 < calibrate(scores, targets, kind).apply(scores, kind).max() < 0.97


def test_the_threshold_keeps_its_promise_on_new_tracks():
    scores, targets = drawn(3000)
    threshold = choose_thresholds(softmax(scores, axis=1), targets, "label")[0]
    scores, targets = drawn(3000, seed=1)
    accepted = softmax(scores, axis=1) >= threshold
    assert targets[accepted].mean() == pytest.approx(0.9, abs=0.025)
    assert accepted.any(axis=1).mean() > 0.25


def test_luck_rarely_lets_a_weak_tag_through():
    rng = np.random.default_rng(0)
    probabilities = np.tile(np.linspace(0.99, 0.7, 30)[:, None], 400)
    for true_precision, least, most in [(0.55, 0, 0.15), (0.95, 0.9, 1)]:
        targets = (rng.random(probabilities.shape) < true_precision).astype(np.float32)
        assert least <= np.mean(np.array(choose_thresholds(probabilities, targets, "presence")) <= 1) <= most


def test_a_tag_that_calibration_doubts_is_not_accepted_on_a_lucky_run():
    probabilities = np.column_stack([np.linspace(0.7, 0.5, 5), np.linspace(0.99, 0.8, 5)])
    assert choose_thresholds(probabilities, np.ones((5, 2)), "presence") == [NEVER, 0.5]


def test_a_label_that_is_never_right_enough_is_never_accepted():
    probabilities = np.linspace(1, 0, 40)
    assert lowest_threshold(probabilities, np.arange(40) % 2 == 0, 0.8, 0.5) == NEVER
    assert lowest_threshold(np.full(40, 0.9), np.arange(40) < 20, 0.8, 0.5) == NEVER
    assert lowest_threshold(probabilities, np.ones(40, bool), 0.8, 0.5) == 0.5
