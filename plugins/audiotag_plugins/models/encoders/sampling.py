"""Draws a bounded sample of frames from a corpus of any size, and clusters it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audiotag.plugin import FloatArray, IntArray, UsageError
from audiotag_plugins.models.encoders.normal_wishart import extend

BLOCK_DISTANCES = 1 << 17


@dataclass(frozen=True)
class Batch:
    """Frames of some tracks. Tracks are ordered by length, and a track's frames are adjacent."""

    frames: FloatArray
    """(n_frames, size)"""
    lengths: IntArray
    """(n_tracks,)"""
    scale: float
    """How many times more frames the corpus has, at an estimate. Exactly 1 if this is all of it."""


def draw(tracks: Sequence[FloatArray], rng: np.random.Generator, *, n_frames: int, per_track: int) -> Batch:
    """About `n_frames` frames: `per_track` from each of some random tracks, or more if tracks are few."""
    share = max(per_track, -(-n_frames // max(len(tracks), 1)))
    parts, n_visited, n_taken, n_offered = [], 0, 0, 0
    for index in rng.permutation(len(tracks)):
        if n_taken >= n_frames:
            break
        frames = tracks[int(index)]
        n_visited, n_offered = n_visited + 1, n_offered + len(frames)
        if len(frames) > share:
            frames = frames[rng.choice(len(frames), share, replace=False, shuffle=False)]
        if len(frames):
            parts.append(frames)
            n_taken += len(frames)
    if not parts:
        raise UsageError("there are no frames to learn from")
    parts.sort(key=len)
    scale = len(tracks) / n_visited * (n_offered / n_taken)
    return Batch(np.concatenate(parts, dtype=np.float32), np.array([len(part) for part in parts]), scale)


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


def find_centres(
    frames: FloatArray, rng: np.random.Generator, *, n_clusters: int, init: str, rounds: int
) -> FloatArray:
    """k-means -> (n_clusters, size)."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    model = KMeans(n_clusters, init=init, n_init=1, max_iter=rounds, random_state=rng.integers(2**31))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # repeated frames are fine
        return np.asarray(model.fit(frames).cluster_centers_)


def nearest(frames: FloatArray, centres: FloatArray) -> IntArray:
    """-> (n_frames,) the index of the nearest centre c, which has the greatest x·c - |c|² / 2."""
    weights = np.vstack([(centres**2).sum(axis=1) / -2, centres.T])
    blocks = np.array_split(extend(frames), 1 + len(frames) * len(centres) // BLOCK_DISTANCES)
    return np.concatenate([(block @ weights).argmax(axis=1) for block in blocks])
