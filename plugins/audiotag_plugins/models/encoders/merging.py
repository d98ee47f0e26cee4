"""Removes topics by joining pairs, guided by the variational bound. An unused topic goes the same way."""

from dataclasses import replace

import numpy as np

from audiotag.plugin import FloatArray
from audiotag_plugins.models.encoders.assignment import Assignment, entropy
from audiotag_plugins.models.encoders.normal_wishart import NormalWishart, Topics
from audiotag_plugins.models.encoders.proportions import Dirichlet

type Pair = tuple[int, int]
"""The topic to keep, and the one to pour into it."""


class Merger:
    """Judges mergers on the assigned tracks, each of which stands for `scale` tracks of the corpus.

    On the whole corpus the verdict is exact. On a batch it is fair if `topics` has yet to learn from it.
    """

    def __init__(
        self,
        prior: NormalWishart,
        topics: Topics,
        proportions: Dirichlet,
        assignment: Assignment,
        scale: float,
    ) -> None:
        self._prior, self._proportions, self._scale = prior, proportions, scale
        # These all have a row for each of the original topics.
        self._learned, self._seen = topics.moments.copy(), assignment.moments.copy()
        self._shares, self._counts = assignment.responsibilities.copy(), assignment.counts.T.copy()
        self._tables = proportions.tables.copy()
        self._kept = np.ones(len(self._tables), bool)
        self._bounds = topics.bounds(scale * self._seen) + [scale * entropy(row) for row in self._shares]
        self._proportions_bound = proportions.bound(assignment.counts, scale=scale)
        self._joint_bounds: dict[Pair, float] = {}

    def join_while_better(self) -> None:
        """Try each candidate once, and accept it unless the bound would fall."""
        for pair in self._candidates():
            if self._kept[list(pair)].all() and self._gain(pair) >= 0:
                self._join(pair)

    def join_down_to(self, n_topics: int) -> None:
        """Give up the topics that are missed least."""
        while self._kept.sum() > n_topics:
            self._join(max(self._candidates(), key=self._gain))

    def result(self) -> tuple[Topics, Dirichlet, Assignment]:
        kept = self._kept
        return (
            self._prior.posterior(self._learned[kept]),
            replace(self._proportions, tables=self._tables[kept]),
            Assignment(self._shares[kept], self._counts[kept].T, self._seen[kept]),
        )

    def _candidates(self) -> list[Pair]:
        """Each topic with the one that shares most of its frames, starting from the closest pair."""
        topics = np.flatnonzero(self._kept)
        shares = self._shares[topics]
        overlaps = shares @ shares.T
        norms = np.maximum(np.sqrt(overlaps.diagonal()), np.finfo(np.float32).eps)
        overlaps /= np.outer(norms, norms)
        np.fill_diagonal(overlaps, -1)
        pairs = np.sort(np.column_stack([topics, topics[overlaps.argmax(axis=1)]]))
        closest_first = pairs[np.argsort(-overlaps.max(axis=1), kind="stable")].tolist()
        return list(dict.fromkeys((keep, drop) for keep, drop in closest_first if keep != drop))

    def _gain(self, pair: Pair) -> float:
        before = self._bounds[list(pair)].sum() + self._proportions_bound
        return float(self._joint_bound(pair) + self._proportions_bound_after(pair) - before)

    def _joint_bound(self, pair: Pair) -> float:
        if pair not in self._joint_bounds:
            learned, seen, shares = (
                a[pair[0]] + a[pair[1]] for a in (self._learned, self._seen, self._shares)
            )
            fit = self._prior.posterior(learned[None]).bounds(self._scale * seen[None])[0]
            self._joint_bounds[pair] = fit + self._scale * entropy(shares)
        return self._joint_bounds[pair]

    def _proportions_bound_after(self, pair: Pair) -> float:
        tables, counts, kept = self._tables.copy(), self._counts.copy(), self._kept.copy()
        _pour(pair, tables, counts)
        kept[pair[1]] = False
        return replace(self._proportions, tables=tables[kept]).bound(counts[kept].T, scale=self._scale)

    def _join(self, pair: Pair) -> None:
        keep, drop = pair
        self._bounds[keep] = self._joint_bound(pair)
        self._proportions_bound = self._proportions_bound_after(pair)
        _pour(pair, self._learned, self._seen, self._shares, self._counts, self._tables)
        self._kept[drop] = False
        self._joint_bounds = {
            other: bound for other, bound in self._joint_bounds.items() if keep not in other
        }


def _pour(pair: Pair, *arrays: FloatArray) -> None:
    for array in arrays:
        array[pair[0]] += array[pair[1]]
