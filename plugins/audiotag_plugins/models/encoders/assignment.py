"""The local step of inference: shares the frames of a batch among the topics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audiotag.plugin import FloatArray, IntArray
from audiotag_plugins.models.encoders import normal_wishart as nw
from audiotag_plugins.models.encoders.proportions import relative_likelihoods, settle, topic_weights

ROUNDS = 8
MIN_RESPONSIBILITY = 1e-6
"""Smaller shares are dropped, so that a topic's moments need only a few of the frames."""


@dataclass(frozen=True)
class Assignment:
    """The per-track part of the posterior."""

    responsibilities: FloatArray
    """(n_topics, n_frames); each column sums to 1."""
    counts: FloatArray
    """(n_tracks, n_topics) expected numbers of frames."""
    moments: FloatArray
    """(n_topics, size + 1, size + 1)"""

    @cached_property
    def entropy(self) -> float:
        return entropy(self.responsibilities)


def entropy(shares: FloatArray) -> float:
    """The sum of -p log p, in nats."""
    return -float((shares * np.log(np.maximum(shares, np.finfo(np.float32).tiny))).sum(dtype=np.float64))


def assign(
    extended: FloatArray,
    lengths: IntArray,
    packed: FloatArray,
    pseudocounts: FloatArray,
    counts: FloatArray | None,
) -> Assignment:
    """Frames belong to tracks of the given rising `lengths`. Inference starts from `counts`, if given."""
    shares = relative_likelihoods(nw.log_densities(extended, packed))
    starts = np.cumsum(lengths) - lengths
    # Tracks of one length are settled together, through a view of `shares`.
    for length, first, n_tracks in zip(
        *np.unique(lengths, return_index=True, return_counts=True), strict=True
    ):
        columns = shares[:, starts[first] : starts[first] + n_tracks * length]
        group = columns.reshape(len(shares), n_tracks, length).transpose(1, 0, 2)
        start = None if counts is None else counts[first : first + n_tracks]
        settled = settle(np.ascontiguousarray(group), pseudocounts, rounds=ROUNDS, counts=start)
        group *= topic_weights(pseudocounts + settled)[:, :, None]
    shares *= shares > MIN_RESPONSIBILITY * shares.max(axis=0)
    shares /= shares.sum(axis=0)
    totals = np.add.reduceat(shares, starts, axis=1).T.astype(np.float64)
    return Assignment(shares, totals, nw.weighted_moments(extended, shares))
