"""The contract of a classifier."""

from dataclasses import replace
from typing import get_args

import numpy as np

from audiotag import registry
from audiotag.plugin import Classifier, Fit, TargetKind, TrainingSet, UsageError
from audiotag.registry import Plugin
from audiotag.testing.common import close, require, require_matrix, saved_and_loaded

N_TRACKS, ROWS_PER_TRACK, N_LABELS = 90, 2, 3


def check_classifier(plugin: Plugin[Classifier]) -> None:
    """Raise AssertionError unless the classifier does all that the core relies on.

    It may refuse kinds of target with UsageError, but not all of them. The rows have one value between
    0 and 1 for each label, high for the true one, which suits a model that learns nothing too.
    """
    require(
        isinstance(plugin.impl, Classifier), plugin, "its class must derive from audiotag.plugin.Classifier"
    )
    learnt = False
    for kind in get_args(TargetKind):
        if kind == "samples":
            continue
        data = _examples(kind, seed=0)
        try:
            fit = plugin.impl.fit(data, np.random.default_rng(0))
        except UsageError:
            continue
        learnt = True
        _check_fit(plugin, data, fit)
    require(learnt, plugin, "it refused every kind of target")


def _check_fit(plugin: Plugin[Classifier], data: TrainingSet, fit: Fit) -> None:
    classifier, original, unseen = plugin.impl, _examples(data.kind, seed=0), _examples(data.kind, seed=1)
    scores = classifier.score(fit.state, unseen.rows)
    untouched = np.array_equal(data.rows, original.rows) and np.array_equal(data.targets, original.targets)
    untouched &= np.array_equal(unseen.rows, _examples(data.kind, seed=1).rows)
    require(untouched, plugin, "fit or score changed the arrays that it was given")
    require_matrix(scores, plugin, "score")
    require(scores.shape == (len(unseen.rows), N_LABELS), plugin, "score must give (n_rows, n_labels)")
    right = scores.argmax(axis=1) == unseen.targets[unseen.track_of_row].argmax(axis=1)
    require(
        right.mean() > 0.9, plugin, f"it failed plain {data.kind} targets; are the labels in their order?"
    )

    require_matrix(fit.held_out_scores, plugin, "fit's held_out_scores")
    held_out = data.targets[data.track_of_row[data.held_out[data.track_of_row]]]
    require(fit.held_out_scores.shape == held_out.shape, plugin, "held_out_scores needs each held-out row")
    right = fit.held_out_scores.argmax(axis=1) == held_out.argmax(axis=1)
    require(right.mean() > 0.9, plugin, "held_out_scores must be in the order of the held-out rows")

    alone = np.concatenate([classifier.score(fit.state, row[None]) for row in unseen.rows])
    require(close(alone, scores), plugin, "a row's scores depend on the other rows in the call")
    fresh = registry.rebuild("model", plugin.to_json()).impl
    reloaded = fresh.score(saved_and_loaded(fit.state, plugin), unseen.rows)
    require(
        close(reloaded, scores), plugin, "a saved state gives other scores; keep all that fit learns in it"
    )
    refitted = fresh.score(fresh.fit(data, np.random.default_rng(0)).state, unseen.rows)
    require(close(refitted, scores), plugin, "the same seed gives another fit; draw only from `rng`")

    require_matrix(classifier.score(fit.state, unseen.rows * 1000), plugin, "score(outliers)")
    flat = fresh.fit(replace(data, rows=np.full_like(data.rows, 0.5)), np.random.default_rng(0))
    require_matrix(fresh.score(flat.state, unseen.rows), plugin, "score, after a fit on constant rows,")


def _examples(kind: TargetKind, *, seed: int) -> TrainingSet:
    rng = np.random.default_rng(seed)
    one_hot = np.eye(N_LABELS, dtype=np.float32)[rng.integers(N_LABELS, size=N_TRACKS)]
    track_of_row = np.repeat(np.arange(N_TRACKS), ROWS_PER_TRACK)
    rows = 0.6 * one_hot[track_of_row] + rng.uniform(0.05, 0.35, (len(track_of_row), N_LABELS))
    targets = (one_hot + 0.1) / (1 + 0.1 * N_LABELS) if kind == "frequency" else one_hot
    return TrainingSet(rows.astype(np.float32), track_of_row, targets, kind, np.arange(N_TRACKS) % 4 == 0)
