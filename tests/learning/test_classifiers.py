"""What `logistic` and `svm` promise beyond the contract."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from audiotag import UsageError, registry
from audiotag.plugin import Classifier, Fit, ModelSpec, TrainingSet
from audiotag.testing.classifiers import check_classifier


def training_set(rows, targets, kind="label"):
    tracks = np.arange(len(rows))
    return TrainingSet(rows.astype(np.float32), tracks, targets.astype(np.float32), kind, tracks % 5 == 0)


def fitted(spec, data):
    model = registry.model(spec).impl
    fit = model.fit(data, np.random.default_rng(0))
    return fit, lambda rows: model.score(fit.state, rows.astype(np.float32))


@pytest.mark.parametrize("kind", ["label", "presence", "frequency"])
def test_logistic_recovers_the_model_that_made_the_data(kind):
    rng = np.random.default_rng(0)
    plain = rng.normal(size=(6000, 5))
    squash = expit if kind == "presence" else lambda scores: softmax(scores, axis=1)
    true = squash(plain @ rng.normal(size=(5, 3)) + [0, -2, 1])
    targets = (
        rng.random(true.shape) < true
        if kind == "presence"
        else rng.multinomial(1 if kind == "label" else 9, true)
    )
    rows = plain * [1e-3, 1, 1e3, 1, 1] + [0, 50, 0, 0, 0]
    _, score = fitted("logistic", training_set(rows, targets / targets.max(), kind))
    assert np.abs(squash(score(rows)) - true).mean() < 0.02


def test_logistic_stops_before_it_learns_noise():
    rng = np.random.default_rng(0)
    _, score = fitted(
        "logistic", training_set(rng.normal(size=(300, 400)), np.eye(2)[rng.integers(2, size=300)])
    )
    assert np.abs(softmax(score(rng.normal(size=(100, 400))), axis=1) - 0.5).mean() < 0.1


@pytest.mark.parametrize("spec", ["logistic:refit=false,rounds=1", "svm:refit=false,c=1,gamma=1"])
def test_held_out_rows_shape_neither_the_scaling_nor_the_weights(spec):
    rng = np.random.default_rng(0)
    data = training_set(rng.normal(size=(100, 4)), np.eye(2)[rng.integers(2, size=100)])
    altered = replace(data, rows=np.where(data.held_out[:, None], data.rows * 9 + 9, data.rows))
    assert_array_equal(fitted(spec, data)[1](data.rows), fitted(spec, altered)[1](data.rows))


@pytest.mark.parametrize("model", ["logistic", "svm"])
def test_held_out_scores_come_from_before_the_refit(model):
    rng = np.random.default_rng(0)
    data = training_set(rng.normal(size=(100, 40)), np.eye(2)[rng.integers(2, size=100)])
    (fit, refitted), (_, score) = fitted(model, data), fitted(f"{model}:refit=false", data)
    assert_allclose(fit.held_out_scores, score(data.rows[data.held_out]), atol=1e-5)
    assert not np.allclose(fit.held_out_scores, refitted(data.rows[data.held_out]), atol=1e-2)


@pytest.mark.parametrize(
    ("spec", "peer"),
    [
        ("svm:c=2,gamma=0.5", SVC(C=2, gamma=0.5 / 4)),
        ("svm:kernel=linear,c=2", SVC(C=2 / 4, kernel="linear")),
    ],
)
def test_svm_agrees_with_libsvms_own_kernels(spec, peer):
    rng = np.random.default_rng(0)
    rows = rng.normal(3, 2, (200, 4))
    tag = rows[:, 0] + rng.normal(size=200) > 3
    data = training_set(rows, tag[:, None], "presence")
    scaler = StandardScaler().fit(rows[~data.held_out])
    expected = peer.fit(scaler.transform(rows), tag).decision_function(scaler.transform(rows))
    assert_allclose(fitted(spec, data)[1](rows)[:, 0] / 3, expected, atol=0.02)  # both stop at a gap of 1e-3


def test_only_the_rbf_kernel_learns_rings():
    rows = np.random.default_rng(0).normal(size=(900, 2))
    ring = np.digitize(np.linalg.norm(rows, axis=1), [0.9, 1.5])
    data = training_set(rows[:600], np.eye(3)[ring[:600]])
    rbf, linear = (
        np.mean(fitted(f"svm:kernel={k}", data)[1](rows[600:]).argmax(axis=1) == ring[600:])
        for k in ("rbf", "linear")
    )
    assert rbf > 0.93 and linear < 0.55


@pytest.mark.parametrize("spec", ["logistic", "svm"])
def test_a_label_missing_from_a_fold_is_never_predicted(spec):
    labels = np.arange(60) % 2 * 2
    rows = np.random.default_rng(0).normal(labels[:, None] * 3, size=(60, 3))
    assert_array_equal(fitted(spec, training_set(rows, np.eye(3)[labels]))[1](rows).argmax(axis=1), labels)


@pytest.mark.parametrize(
    ("spec", "n_rows", "kind", "message"),
    [
        ("svm", 10_001, "label", "10,001 rows for one machine"),
        ("svm", 20, "frequency", "cannot learn tag frequencies"),
        ("passthrough", 20, "label", "got 1 for 2"),
    ],
)
def test_what_a_model_cannot_do_is_refused_at_once(spec, n_rows, kind, message):
    with pytest.raises(UsageError, match=message):
        fitted(spec, training_set(np.zeros((n_rows, 1)), np.eye(2)[np.arange(n_rows) % 2], kind))


@dataclass
class Faulty(Classifier):
    fault: str

    def fit(self, data, rng):
        held_out = data.rows[data.held_out[data.track_of_row]]
        return Fit(
            {"set": {1}} if self.fault == "state" else {},
            held_out[::-1] if self.fault == "order" else held_out,
        )

    def score(self, state, rows):
        return {"labels": rows[:, ::-1], "batch": rows - rows.mean()}.get(self.fault, rows)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("labels", "labels in their order"),
        ("order", "order of the held-out"),
        ("batch", "other rows"),
        ("state", "JSON"),
    ],
)
def test_the_contract_catches_a_faulty_classifier(fault, message, monkeypatch):
    plugin = registry.Plugin(
        "model", ModelSpec(name="faulty", target="", role="classifier"), {}, Faulty(fault)
    )
    monkeypatch.setattr(registry, "rebuild", lambda *_: plugin)
    with pytest.raises(AssertionError, match=message):
        check_classifier(plugin)
