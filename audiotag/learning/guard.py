"""Keeps a single-label tagger silent on a track that is unlike the examples of its likeliest label.

A softmax only says which label is nearest. The guard asks how near: it holds a Gaussian with a diagonal
covariance for each label, over the mean of a track's rows.
"""

from dataclasses import dataclass

import numpy as np

from audiotag.dsp.summary import CONSTANT_RATIO
from audiotag.plugin import BoolArray, FloatArray, IntArray

KEPT_SHARE = 0.75
"""Of held-out tracks, the share that lies within the limit of its own label."""
LEAST_LIMIT = 1.0
"""Labels that are tight and far apart need not lose a quarter of their tracks."""
OWN_SHARE = 0.5
"""How much of a label's variance is its own. The rest is the labels' mean, since each has few tracks."""
BETWEEN_SHARE = 0.1
"""This much of the overall variance is added, so that no value counts as fixed within a label."""
MOST_DEVIATIONS = 10.0
"""One value that hardly moved in training must not decide alone."""
MOST_TRACKS_PER_LABEL = 1_000
CHUNK_TRACKS = 256


@dataclass(frozen=True, eq=False)
class Guard:
    """Distances are mean squared deviations, so about 1 for a label's own tracks."""

    centres: FloatArray
    """(n_labels, n_values)"""
    gains: FloatArray
    """(n_labels, n_values): 1 / deviation, or 0 for a value that never varied."""
    limit: float

    @classmethod
    def fit(cls, vectors: FloatArray, targets: FloatArray, chosen: BoolArray, limit: float) -> Guard:
        """From the `chosen` tracks. `vectors`, (n_tracks, n_values), may be on disk; `targets` is one-hot.

        A label that has no chosen track takes those of all labels.
        """
        moments = []
        for column in targets.T:
            own = chosen & (column > 0)
            tracks = np.flatnonzero(own if own.any() else chosen)
            sample = vectors[tracks[:: 1 + len(tracks) // MOST_TRACKS_PER_LABEL]]
            moments.append((sample.mean(axis=0, dtype=np.float64), sample.var(axis=0, dtype=np.float64)))
        centres, variances = map(np.array, zip(*moments, strict=True))
        within = variances.mean(axis=0)
        overall = within + centres.var(axis=0)
        variances = OWN_SHARE * variances + (1 - OWN_SHARE) * within + BETWEEN_SHARE * overall
        least = np.maximum(np.square(CONSTANT_RATIO * centres), np.finfo(np.float32).tiny)
        gains = np.where(variances > least, variances, np.inf) ** -0.5
        return cls(centres.astype(np.float32), gains.astype(np.float32), limit)

    def distances(self, vectors: FloatArray, labels: IntArray) -> FloatArray:
        """(n_tracks, n_values), and a label for each -> (n_tracks,)."""
        gains = self.gains[labels]
        deviations = np.minimum(np.abs(vectors - self.centres[labels]) * gains, MOST_DEVIATIONS)
        n_varying = np.count_nonzero(gains, axis=1).astype(np.float32)
        distances: FloatArray = np.square(deviations).sum(axis=1) / np.maximum(n_varying, 1)
        return distances

    def strangeness(self, vectors: FloatArray, probabilities: FloatArray) -> FloatArray:
        """-> (n_tracks,) from 0 to 1. It is a half where a track is at the limit of its likeliest label."""
        distances = self.distances(vectors, probabilities.argmax(axis=1))
        return distances / (distances + self.limit)


def held_out_limit(vectors: FloatArray, targets: FloatArray, folds: list[BoolArray]) -> float:
    """The distance that most tracks keep from their label, as learnt without their fold."""
    distances = []
    for fold in folds:
        guard = Guard.fit(vectors, targets, ~fold, np.inf)
        for tracks in np.array_split(np.flatnonzero(fold), 1 + fold.sum() // CHUNK_TRACKS):
            distances.append(guard.distances(vectors[tracks], targets[tracks].argmax(axis=1)))
    return max(float(np.quantile(np.concatenate(distances), KEPT_SHARE, method="higher")), LEAST_LIMIT)
