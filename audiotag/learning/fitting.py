"""Fits one head: encoders, classifier, calibration, thresholds and guard."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from audiotag.dsp.summary import mean_by_track
from audiotag.errors import AudiotagError
from audiotag.learning.calibration import calibrate, choose_thresholds
from audiotag.learning.examples import Examples
from audiotag.learning.guard import Guard, held_out_limit
from audiotag.learning.labels import Vocabulary
from audiotag.learning.metrics import Predictions
from audiotag.learning.recipe import Recipe
from audiotag.learning.splits import Links, guard_folds
from audiotag.learning.tagger import GUARD_LABEL, Head, Label
from audiotag.plugin import BoolArray, FloatArray, IntArray, State, TrainingSet


def accept(probabilities: FloatArray, labels: Sequence[Label]) -> BoolArray:
    """-> (n_tracks, n_labels): which labels reach their thresholds."""
    return probabilities[:, : len(labels)] >= np.array([label.threshold for label in labels])


def accept_unless_vetoed(probabilities: FloatArray, labels: Sequence[Label]) -> BoolArray:
    """As `accept`, but a track on which a veto passes gets no label."""
    accepted = accept(probabilities, labels)
    vetoes = [label.kind == "veto" for label in labels]
    return accepted & ~accepted[:, vetoes].any(axis=1, keepdims=True)


def fit_head(
    recipe: Recipe,
    examples: Examples,
    tracks: IntArray,
    targets: FloatArray,
    vocabulary: Vocabulary,
    held_outs: Sequence[BoolArray],
    rng: np.random.Generator,
    links: Links | None,
) -> tuple[Head, Predictions]:
    """Learn from `tracks` of the examples alone; `targets` and each mask of `held_outs` have a row for each.

    The head is that of the first mask. Further masks only add held-out scores, to calibrate it on, and those
    predictions are returned too. Single labels get a guard, if `links` tells which tracks belong together.
    """
    kind = vocabulary.kind
    vectorizer = recipe.vectorizer.fit(examples.frames(tracks), rng)
    rows = examples.rows(vectorizer, tracks)
    track_of_row = rows.track_of_row
    states: list[State] = []
    votes = []
    for held_out in held_outs:
        data = TrainingSet(rows.values, track_of_row, targets, kind, held_out, final=not states)
        fit = recipe.classifier.impl.fit(data, rng)
        states.append(fit.state)
        votes.append(mean_by_track(fit.held_out_scores, track_of_row[held_out[track_of_row]]))
    scores, truth = np.concatenate(votes), np.concatenate([targets[held_out] for held_out in held_outs])
    if scores.shape != truth.shape or not np.isfinite(scores).all():
        raise AudiotagError(f"{recipe.classifier} did not yield a finite score for each label")
    calibration = calibrate(scores, truth, kind)
    probabilities = calibration.apply(scores, kind)
    thresholds = choose_thresholds(probabilities, truth, kind)
    labels = [replace(label, threshold=t) for label, t in zip(vocabulary.labels, thresholds, strict=False)]
    head = Head(vectorizer, recipe.classifier, states[0], kind, labels, calibration)
    accepted = accept(probabilities, labels)
    if kind == "label" and links is not None:
        vectors = rows.means()
        limit = held_out_limit(vectors, targets, guard_folds(targets, links))
        strangeness = [
            Guard.fit(vectors, targets, ~held_out, limit).strangeness(vectors[held_out], vote)
            for held_out, vote in zip(held_outs, votes, strict=True)
        ]
        accepted[np.concatenate(strangeness) >= GUARD_LABEL.threshold] = False
        head = replace(head, guard=Guard.fit(vectors, targets, np.ones(len(targets), bool), limit))
    return head, Predictions(kind, truth, probabilities, accepted)
