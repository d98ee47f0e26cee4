"""Draws a bounded sample of frames from a corpus of any size, and clusters it."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audiotag.plugin import FloatArray, IntArray, UsageError


@dataclass(frozen=True)
class Batch:
    """Frames of some tracks. Tracks are ordered by length, and a track's frames are adjacent."""

    frames: FloatArray
    """(n_frames, size)"""
    lengths: IntArray
    """(n_tracks,)"""
    whole: bool
    """Whether this is every frame of the corpus."""


def draw(tracks: Sequence[FloatArray], rng: np.random.Generator, *, n_frames: int, per_track: int) -> Batch:
    """About `n_frames` frames: `per_track` from each of some random tracks, or more if tracks are few."""
    share = max(per_track, -(-n_frames // max(len(tracks), 1)))
    parts, total, whole = [], 0, True
    for index in rng.permutation(len(tracks)):
        if total >= n_frames:
            whole = False
            break
        frames = tracks[int(index)]
        if len(frames) > share:
            frames, whole = frames[rng.choice(len(frames), share, replace=False, shuffle=False)], False
        if len(frames):
            parts.append(frames)
            total += len(frames)
    if not parts:
        raise UsageError("there are no frames to learn from")
    parts.sort(key=len)
    return Batch(np.concatenate(parts, dtype=np.float32), np.array([len(part) for part in parts]), whole)


def require_frames(batch: Batch, n_clusters: int, *, option: str) -> None:
    """Refuse to look for more clusters than there are frames. `option` is what set their number."""
    if len(batch.frames) < n_clusters:
        raise UsageError(
            f"{option}={n_clusters} needs as many frames to learn from, and there are {len(batch.frames)}; "
            f"lower {option}, or add audio"
        )


def standardisation(frames: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The mean and deviation of each column. A column that varies by rounding alone gets deviation 1."""
    centre, spread = frames.mean(axis=0, dtype=np.float64), frames.std(axis=0, dtype=np.float64)
    spread[spread <= np.finfo(np.float32).resolution * np.abs(centre)] = 1
    return centre.astype(np.float32), spread.astype(np.float32)


def cluster(
    frames: FloatArray, rng: np.random.Generator, *, n_clusters: int, init: str, rounds: int
) -> tuple[FloatArray, IntArray]:
    """k-means -> (n_clusters, size) centres and (n_frames,) labels."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    model = KMeans(n_clusters, init=init, n_init=1, max_iter=rounds, random_state=rng.integers(2**31))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # repeated frames are fine
        model.fit(frames)
    return model.cluster_centers_, model.labels_
