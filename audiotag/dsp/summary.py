"""Statistics that reduce a stretch of frames to one row, in the notation of Bergstra, Mandel and Eck (2010).

`m128,v128,c32` is 128 means, 128 variances and the covariances of a 32-value reduction of the frames; `r`
is correlation. A letter without a number covers all dimensions. Variances divide by the number of frames.
"""

import functools
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from audiotag.plugin import FloatArray, IntArray

CONSTANT_RATIO = 1e-6
"""A band whose deviation is below this share of its mean is constant, to float32's precision."""


class Statistic(NamedTuple):
    """One term of a summary, such as `c32`."""

    letter: str
    size: int

    @property
    def n_values(self) -> int:
        """Covariance keeps the upper triangle; correlation drops the diagonal too, which is always 1."""
        pairs = self.size * (self.size - 1) // 2
        return {"c": pairs + self.size, "r": pairs}.get(self.letter, self.size)


@functools.cache
def parse(text: str, frame_size: int) -> tuple[Statistic, ...]:
    """`"m,c8"` -> its terms, for frames of `frame_size` values. Raises ValueError."""
    terms = []
    for term in text.lower().split(","):
        match = re.fullmatch(r"([mvcr])([0-9]{0,9})", term.strip())
        if not match:
            raise ValueError("each term is m, v, c or r and an optional size, as in m32,r32")
        statistic = Statistic(match[1], int(match[2] or frame_size))
        if statistic.size > frame_size:
            raise ValueError(
                f"{term.strip()} needs {statistic.size} values a frame, and there are {frame_size}"
            )
        if not statistic.n_values:
            raise ValueError(f"{term.strip()} yields no values")
        terms.append(statistic)
    return tuple(terms)


@functools.cache
def _triangle(size: int, offset: int) -> tuple[IntArray, ...]:
    return np.triu_indices(size, offset)


def _compute(letter: str, segments: FloatArray) -> FloatArray:
    _, n_frames, size = segments.shape
    if letter == "m":
        means: FloatArray = np.add.reduce(segments, axis=1) / n_frames
        return means
    mean = segments.mean(axis=1, keepdims=True, dtype=np.float64).astype(np.float32)
    centred = segments - mean
    if letter == "v":
        variance: FloatArray = np.square(centred).mean(axis=1)
        return variance
    covariance: FloatArray = centred.transpose(0, 2, 1) @ centred / n_frames
    first, second = _triangle(size, 0 if letter == "c" else 1)
    if letter == "c":
        return covariance[:, first, second]
    deviation = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
    deviation = np.where(deviation > CONSTANT_RATIO * np.abs(mean[:, 0]), deviation, np.inf)
    correlation: FloatArray = covariance[:, first, second] / deviation[:, first] / deviation[:, second]
    return correlation


def summarize(
    segments: FloatArray, statistics: Sequence[Statistic], reduce: Callable[[FloatArray, int], FloatArray]
) -> FloatArray:
    """(n_segments, n_frames, size) -> (n_segments, n_values). A constant band has correlation 0.

    `reduce` maps (n_frames, size) to fewer values a frame, for the terms that ask for fewer.
    """
    n_segments, n_frames, size = segments.shape
    by_size = {size: segments}
    parts = []
    for letter, wanted in statistics:
        if wanted not in by_size:
            by_size[wanted] = reduce(segments.reshape(-1, size), wanted).reshape(n_segments, n_frames, wanted)
        parts.append(_compute(letter, by_size[wanted]))
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def mean_by_track(rows: FloatArray, track_of_row: IntArray) -> FloatArray:
    """(n_rows, n) -> (n_tracks, n), in rising order of track. On scores, this is the vote over segments."""
    starts = np.flatnonzero(np.r_[True, track_of_row[1:] != track_of_row[:-1]])
    if len(starts) == len(rows):
        return rows
    counts = np.diff(starts, append=len(rows)).astype(np.float32)
    means: FloatArray = np.add.reduceat(rows, starts) / counts[:, None]
    return means
