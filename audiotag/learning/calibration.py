"""From a classifier's scores to probabilities, and the thresholds at which labels are accepted."""

from dataclasses import dataclass

import numpy as np

from audiotag.dsp import probability
from audiotag.plugin import BoolArray, FloatArray, TargetKind

WANTED_PRECISION = {"label": 0.9, "presence": 0.8, "frequency": 0.8}
"""The share of accepted labels that must be right on held-out tracks. People omit true tags, so 80% there."""
LOWEST_THRESHOLD = {"label": 0.6, "presence": 0.5, "frequency": 0.0}
"""However well the held-out tracks went, a toss-up is no answer. Frequencies are small shares of 1."""
NEVER = 2.0
"""A threshold that no probability reaches."""
MIN_ACCEPTED = 4
"""Fewer accepted held-out tracks than this prove nothing."""
TAG_DOUBT = 1.0
"""In standard errors. Of many tags, some reach the wanted precision on a few tracks by luck."""
SCALES = np.geomspace(1 / 64, 16, 81, dtype=np.float32)
PRIOR_TRACKS = 2.0
"""How firmly a rare tag's curve is held to the classifier's own scale."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """An affine map of scores, ahead of the sigmoid or softmax. Each part is a number or (n_scores,)."""

    scale: FloatArray | float = 1.0
    offset: FloatArray | float = 0.0

    def apply(self, scores: FloatArray, kind: TargetKind) -> FloatArray:
        """(n_tracks, n_scores) -> probabilities."""
        return probability.from_scores(scores * self.scale + self.offset, kind)


def calibrate(scores: FloatArray, targets: FloatArray, kind: TargetKind) -> Calibration:
    """From held-out tracks' (n_tracks, n_scores): a sigmoid for each tag's presence, or else one temperature.

    Targets are softened as if one more track had been seen and got wrong, so that a few tracks which all
    come out right do not yield certainty.
    """
    n_tracks, n_scores = targets.shape
    if kind == "presence":
        return _fit_sigmoids(scores.astype(np.float64), targets)
    soft = (targets * n_tracks + 1 / n_scores) / (n_tracks + 1)
    losses = [
        probability.cross_entropy(Calibration(float(k)).apply(scores, kind), soft, kind) for k in SCALES
    ]
    return Calibration(float(SCALES[np.argmin(losses)]))


def _fit_sigmoids(scores: FloatArray, targets: FloatArray) -> Calibration:
    """Platt scaling by bounded Newton steps, all tags at once. A scale stays positive, so ranks are kept."""
    n_positive = targets.sum(axis=0)
    soft = np.where(targets > 0, (n_positive + 1) / (n_positive + 2), 1 / (len(targets) - n_positive + 2))
    centre, spread = scores.mean(axis=0), scores.std(axis=0) + 1e-6
    standard = (scores - centre) / spread
    prior = PRIOR_TRACKS / np.maximum(spread, 1) ** 2
    slope, level = np.zeros_like(centre), probability.log_odds(soft.mean(axis=0))
    for _ in range(40):
        predicted = probability.from_scores(standard * slope + level, "presence")
        error, curvature = predicted - soft, predicted * (1 - predicted) + 1e-9
        pivot = (curvature * standard).sum(axis=0) / curvature.sum(axis=0)  # about it, the two steps separate
        lever = standard - pivot
        gradient = (error * lever).sum(axis=0) + prior * (slope - spread)
        step = np.clip(gradient / ((curvature * lever**2).sum(axis=0) + prior), -1, 1)
        step = np.minimum(step, slope - spread * SCALES[0])
        slope -= step
        level -= np.clip(error.sum(axis=0) / curvature.sum(axis=0), -1, 1) - step * pivot
    scale = slope / spread
    return Calibration(scale.astype(np.float32), (level - scale * centre).astype(np.float32))


def lowest_threshold(
    probabilities: FloatArray,
    right: BoolArray | FloatArray,
    precision: float,
    floor: float,
    doubt: float = 0.0,
) -> float:
    """The lowest threshold, `floor` or more, from which `precision` of the answers are right; else NEVER.

    The count of right answers must exceed that share by `doubt` standard errors.
    """
    order = np.argsort(-probabilities)
    order = order[probabilities[order] >= floor]
    ranked, n_accepted = probabilities[order], np.arange(1, len(order) + 1)
    cut_possible = np.diff(ranked, append=-1) < 0
    needed = precision * n_accepted + doubt * np.sqrt(precision * (1 - precision) * n_accepted)
    good = cut_possible & (n_accepted >= MIN_ACCEPTED) & (np.cumsum(right[order]) >= needed)
    if not good.any():
        return NEVER
    return floor if good[-1] and floor else float(ranked[good][-1])


def choose_thresholds(probabilities: FloatArray, targets: FloatArray, kind: TargetKind) -> list[float]:
    """One for each score, from held-out tracks, such that the tagger is right or silent.

    Single labels share one, since each alone has too few tracks.
    """
    precision, floor = WANTED_PRECISION[kind], LOWEST_THRESHOLD[kind]
    if kind == "label":
        right = probabilities.argmax(axis=1) == targets.argmax(axis=1)
        return [lowest_threshold(probabilities.max(axis=1), right, precision, floor)] * targets.shape[1]
    thresholds = []
    for column, true in zip(probabilities.T, targets.T > 0, strict=True):
        # A tag's own calibrated probabilities must promise the precision too.
        least = lowest_threshold(column, column, precision, floor) if kind == "presence" else floor
        thresholds.append(lowest_threshold(column, true, precision, least, TAG_DOUBT))
    return thresholds
