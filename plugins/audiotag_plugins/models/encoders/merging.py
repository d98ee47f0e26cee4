"""Prunes an HDP: joins two topics wherever that raises the bound. An unused topic goes the same way."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from audiotag.plugin import FloatArray
from audiotag_plugins.models.encoders.assignment import Assignment, entropy
from audiotag_plugins.models.encoders.normal_wishart import NormalWishart, Topics
from audiotag_plugins.models.encoders.proportions import StickBreaking


def merge_topics(
    prior: NormalWishart, topics: Topics, sticks: StickBreaking, assignment: Assignment, *, scale: float
) -> tuple[Topics, StickBreaking, Assignment]:
    """Judges each merger on the assigned tracks, each of which stands for `scale` tracks of the corpus.

    On the whole corpus the verdict is exact. On a batch it is fair as long as `topics` has not learned from it.
    """
    learned, tables = topics.moments.copy(), sticks.tables.copy()
    shares, counts, seen = (
        array.copy() for array in (assignment.responsibilities, assignment.counts.T, assignment.moments)
    )
    kept = np.ones(len(learned), bool)
    topic_bounds = topics.bounds(scale * seen) + scale * np.array([entropy(row) for row in shares])
    sticks_bound = sticks.bound(counts.T, scale=scale)

    for keep, drop in _candidates(shares):
        if not (kept[keep] and kept[drop]):
            continue
        pair = [keep, drop]
        joint = prior.posterior(learned[pair].sum(axis=0, keepdims=True))
        joint_bound = joint.bounds(scale * seen[pair].sum(axis=0, keepdims=True))[0]
        joint_bound += scale * entropy(shares[keep] + shares[drop])
        others = kept & (np.arange(len(kept)) != drop)
        fewer = replace(sticks, tables=_poured(tables, keep, drop)[others])
        fewer_bound = fewer.bound(_poured(counts, keep, drop)[others].T, scale=scale)
        if joint_bound + fewer_bound >= topic_bounds[pair].sum() + sticks_bound:
            for array in (learned, tables, shares, counts, seen):
                array[keep] += array[drop]
            kept, sticks, sticks_bound, topic_bounds[keep] = others, fewer, fewer_bound, joint_bound

    if kept.all():
        return topics, sticks, assignment
    return prior.posterior(learned[kept]), sticks, Assignment(shares[kept], counts[kept].T, seen[kept])


def _poured(array: FloatArray, keep: int, drop: int) -> FloatArray:
    result = array.copy()
    result[keep] += result[drop]
    return result


def _candidates(shares: FloatArray) -> list[tuple[int, int]]:
    """Each topic with the one that shares most of its frames, the larger first, from the likeliest pair."""
    overlaps = shares @ shares.T
    sizes = overlaps.diagonal().copy()
    overlaps /= np.maximum(np.sqrt(np.outer(sizes, sizes)), np.finfo(np.float32).tiny)
    np.fill_diagonal(overlaps, -1)
    partners = overlaps.argmax(axis=1)
    pairs = []
    for topic in np.argsort(-overlaps.max(axis=1), kind="stable"):
        drop, keep = sorted([int(topic), int(partners[topic])], key=lambda k: (sizes[k], k))
        if keep != drop:
            pairs.append((keep, drop))
    return list(dict.fromkeys(pairs))
