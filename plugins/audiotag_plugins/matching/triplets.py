"""Triplets of peaks, described by a shape that neither pitch nor tempo changes.

A triplet is an anchor and two higher partners, ordered by frequency because the order in time
flips inside chords. Its shape is the partners' cents above the anchor and the angle of their two
time offsets. Its pitch and its span in time are what repitching and stretching do change.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from audiotag.plugin import FloatArray
from audiotag_plugins.matching.peaks import Peaks

Ints = NDArray[np.int32]

MIN_INTERVAL_CENTS, MAX_INTERVAL_CENTS = 30, 1500
MIN_SEPARATION_CENTS = 20
MIN_SPAN_S = 0.1
INTERVAL_STEP_CENTS = 10
ANGLES = 64


@dataclass(frozen=True)
class Triplets:
    """One entry a triplet. `low`, `high` and `angle` are the shape, in fractional key steps."""

    time_s: FloatArray  # of the anchor
    cents: FloatArray  # of the top peak, whose pitch is the most precise
    log2_span_s: FloatArray
    low: FloatArray
    high: FloatArray
    angle: FloatArray
    weakness: Ints  # the sum of the three ranks


def shape_key(low: Ints, high: Ints, angle: Ints) -> Ints:
    """Whole key steps, `low` <= `high` -> a number under 2**20."""
    return np.asarray((((high * (high + 1)) >> 1) + low) * ANGLES + (angle & (ANGLES - 1)))


def make_triplets(
    peaks: Peaks, *, partners: int, reach_s: float, span_s: tuple[float, float] = (0, np.inf)
) -> Triplets:
    """Join each peak in `span_s` with every pair of the `partners` best-ranked peaks above it."""
    partner, exists = _best_partners(peaks, partners, reach_s)
    exists &= ((peaks.time_s >= span_s[0]) & (peaks.time_s < span_s[1]))[:, None]
    offset_s = peaks.time_s[partner] - peaks.time_s[:, None]
    cents = peaks.cents[partner]
    lower, upper = np.triu_indices(partners, 1)
    squares = offset_s**2
    span_s2 = squares[:, lower] + squares[:, upper]
    usable = exists[:, upper] & (span_s2 >= MIN_SPAN_S**2)
    usable &= cents[:, upper] - cents[:, lower] > MIN_SEPARATION_CENTS
    anchor, pair = np.nonzero(usable)
    first, second = anchor * partners + lower[pair], anchor * partners + upper[pair]
    steps = (cents - peaks.cents[:, None]) / np.float32(INTERVAL_STEP_CENTS)
    ranks = peaks.rank[partner]
    turns = np.arctan2(offset_s.take(second), offset_s.take(first)) / np.float32(2 * np.pi)
    return Triplets(
        time_s=peaks.time_s[anchor],
        cents=cents.take(second),
        log2_span_s=0.5 * np.log2(span_s2[usable]),
        low=steps.take(first),
        high=steps.take(second),
        angle=turns * ANGLES,
        weakness=peaks.rank[anchor] + ranks.take(first) + ranks.take(second),
    )


def _best_partners(peaks: Peaks, count: int, reach_s: float) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """(n_peaks, count) indices in order of frequency, and which of them are real partners."""
    own = np.arange(len(peaks))
    later = np.searchsorted(peaks.time_s, peaks.time_s + reach_s) - own
    side = max(int(later.max(initial=0)), count)

    def around(values: NDArray[Any]) -> NDArray[Any]:
        padded = np.pad(values, (side, side + 1))
        return sliding_window_view(padded, 2 * side + 1)[: len(peaks)]

    interval = around(peaks.cents) - peaks.cents[:, None]  # the padding is below every peak
    outside = (interval < MIN_INTERVAL_CENTS) | (interval > MAX_INTERVAL_CENTS)
    outside |= np.abs(around(peaks.time_s) - peaks.time_s[:, None]) > reach_s
    # Sorting one integer is several times faster than argsort: bits are outside, rank, place.
    merit = (around(peaks.rank) << 16) + np.arange(2 * side + 1, dtype=np.int32)
    merit |= outside.astype(np.int32) << 30
    merit = np.sort(merit, axis=1)[:, :count]
    exists = merit < 1 << 30
    partner = np.where(exists, (merit & 0xFFFF) - side, 0) + own[:, None]
    order = np.argsort(np.where(exists, peaks.cents[partner], np.inf), axis=1)
    return np.take_along_axis(partner, order, 1), np.take_along_axis(exists, order, 1)
