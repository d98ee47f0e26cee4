"""Weigh an alignment: project the original's peaks into the query and see what is there.

The score is a log likelihood ratio, in nepers, of "this stretch of the original is in the mix"
against "the query's peaks lie there by chance".
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from audiotag_plugins.matching.alignments import Alignments, Doubles
from audiotag_plugins.matching.catalogue import Catalogue
from audiotag_plugins.matching.peaks import Floats, Peaks, to_hz

QUERY_RANKS = 30
SURVIVAL = np.array([0.375] * 3 + [0.25] * 3 + [0.175] * 10, np.float32)
"""By rank: the chance that a peak of the original is still a peak in the mix."""
ERROR_HZ = 1.3
CENTS_PER_NEPER = 1200 / np.log(2)
SLOT_S = 0.04
MOST_PER_MOMENT = 6.0  # one chord or drum hit is one coincidence, however many peaks it has
SPEED_ERROR = 0.02

CELL_S = 0.02
CELL_REACH, COLUMN_REACH = 3, 3
KNEE_HZ, COLUMNS_PER_NEPER = 900.0, 300  # columns are 3 Hz wide, and widen above the knee
COLUMN_OF_CENTS = (COLUMNS_PER_NEPER * np.arcsinh(to_hz(np.arange(9000, dtype=np.float32)) / KNEE_HZ)).astype(
    np.int32
)
COLUMNS = int(COLUMN_OF_CENTS[-1]) + COLUMN_REACH + 1
INDEX_BITS = 21
BATCH_PEAKS = 40_000  # keeps the working arrays in the processor's cache


@dataclass(frozen=True)
class Focus:
    """How far around an alignment to look, and how exact it is expected to be."""

    reach_s: float
    error_s: float
    error_cents: float


class QueryMap:
    """The query's peaks, with a raster that names the best one near any time and pitch.

    `period_s` says that the peaks repeat one loop, so that a match cannot be longer.
    """

    def __init__(self, peaks: Peaks, period_s: float = np.inf) -> None:
        peaks = peaks.best(QUERY_RANKS)
        hz = to_hz(peaks.cents)
        self.period_s = period_s
        self.duration_s = float(peaks.time_s.max(initial=0))
        # Peak 0 stands for "none near": it is too far away to count.
        self.time_s = np.append(np.float32(-1e3), peaks.time_s)
        self.cents = np.append(np.float32(0), peaks.cents)
        self.error_cents2 = np.append(1, (ERROR_HZ * CENTS_PER_NEPER / hz) ** 2).astype(np.float32)
        per_s_cent = _chance_density(peaks, hz) * hz / CENTS_PER_NEPER
        self.rarity = np.append(0, 1 / (2 * np.pi * per_s_cent)).astype(np.float32)
        self._rows = int(self.duration_s / CELL_S) + 2 * CELL_REACH + 3
        self._raster = self._paint()

    def _cell(self, time_s: Floats, cents: Floats) -> NDArray[np.int32]:
        row = np.clip(time_s * (1 / CELL_S) + (CELL_REACH + 1), 0, self._rows - 1).astype(np.int32)
        return row * COLUMNS + COLUMN_OF_CENTS.take(cents.astype(np.int32), mode="clip")

    def _paint(self) -> NDArray[np.int32]:
        raster = np.zeros(self._rows * COLUMNS, np.int32)
        time_s, cents = self.time_s[1:], self.cents[1:]
        cell = self._cell(time_s, cents)
        column = COLUMNS_PER_NEPER * np.arcsinh(to_hz(cents) / KNEE_HZ)
        sideways = np.arange(-COLUMN_REACH, COLUMN_REACH + 1, dtype=np.int32)[:, None]
        across = (2 * (cell % COLUMNS + sideways + 0.5 - column).astype(np.float32)) ** 2
        worth = np.log(self.rarity[1:] / np.sqrt(self.error_cents2[1:] + 4))
        for step in range(-CELL_REACH, CELL_REACH + 1):
            along = (1.4 * (step + 0.5 - time_s / CELL_S % 1)) ** 2
            merit = worth - 3 * np.log(1 + (along + across) / 4)
            grade = np.clip(merit * 16 + 600, 0, 1023).astype(np.int32)
            entry = grade << INDEX_BITS | np.arange(1, len(cell) + 1, dtype=np.int32)
            np.maximum.at(raster, (cell + step * COLUMNS + sideways).ravel(), entry.ravel())
        return raster

    def nearest(self, time_s: Floats, cents: Floats) -> NDArray[np.intp]:
        entry = self._raster.take(self._cell(time_s, cents))
        return (entry & (1 << INDEX_BITS) - 1).astype(np.intp)


def _chance_density(peaks: Peaks, hz: Floats) -> Floats:
    """Per second and hertz, how often a peak as good as each turns up where it does.

    Held notes put peaks in a row and drum hits put them in a column, so those count for less.
    """
    time_s, rank = peaks.time_s, peaks.rank.astype(np.int16)
    rival_rank = 2 * rank + 5
    pitch = peaks.cents.astype(np.int16)
    own = np.arange(len(peaks))
    in_second = (np.searchsorted(time_s, time_s + 1.0) - own - 1).astype(np.int16)
    in_moment = (np.searchsorted(time_s, time_s + 0.012) - own - 1).astype(np.int16)
    row, near, column = np.zeros((3, len(peaks)), np.int16)
    for lag in range(1, in_second.max(initial=0) + 1):
        close = (in_second[:-lag] >= lag) & (np.abs(pitch[lag:] - pitch[:-lag]) <= 1200)
        near[lag:] += close
        near[:-lag] += close
        together = close & (in_moment[:-lag] >= lag)
        column[lag:] += together
        column[:-lag] += together
        close &= np.abs(hz[lag:] - hz[:-lag]) <= 3
        row[lag:] += close & (rank[:-lag] <= rival_rank[lag:])
        row[:-lag] += close & (rank[lag:] <= rival_rank[:-lag])
    spread = (rank + 4) / (0.707 * hz) + row / 6
    return np.asarray(spread * np.maximum(1, (column + 1) / (0.012 * near + 1)), np.float32)


def weigh(catalogue: Catalogue, query: QueryMap, found: Alignments, focus: Focus) -> Alignments:
    """Score each alignment, find the stretch that matches, and refit it to the peaks that do."""
    batch = max(int(BATCH_PEAKS / (120 * focus.reach_s)), 1)
    starts = range(0, max(len(found), 1), batch)
    return Alignments.join([_weigh(catalogue, query, found[i : i + batch], focus) for i in starts])


def _weigh(catalogue: Catalogue, query: QueryMap, found: Alignments, focus: Focus) -> Alignments:
    sizes, peaks = catalogue.peaks_near(found.original, found.original_s, focus.reach_s)

    def spread(values: Doubles) -> Floats:
        return np.repeat(values.astype(np.float32), sizes)

    time_s = spread(found.query_s) + peaks.time_s * spread(1 / found.speed)
    cents = peaks.cents + spread(found.cents)
    nearest = query.nearest(time_s, cents)
    late_s = query.time_s.take(nearest) - time_s
    sharp_cents = query.cents.take(nearest) - cents
    precision = 1 / (query.error_cents2.take(nearest) + focus.error_cents**2)
    closeness = 1 / (1 + late_s**2 * (0.25 / focus.error_s**2) + sharp_cents**2 * precision * 0.25)
    survival = SURVIVAL.take(peaks.rank)
    odds = closeness**2 * closeness * np.sqrt(precision) * query.rarity.take(nearest)
    odds *= survival / focus.error_s
    likelihood = 1 - survival + odds

    half = int((focus.reach_s + 0.2) / SLOT_S) + 1
    slot = (peaks.time_s / SLOT_S + half).astype(np.intp)
    owner = np.repeat(np.arange(len(found)), sizes)
    score, first, last = _best_run(np.log(likelihood), slot * len(found) + owner, 2 * half, len(found))
    start_s, end_s = (first - half) * SLOT_S, (last - half) * SLOT_S
    score *= np.minimum(1, query.period_s * found.speed / np.maximum(end_s - start_s, SLOT_S))

    kept = np.flatnonzero(odds > 0.3)
    kept = kept[(slot[kept] >= first[owner[kept]]) & (slot[kept] < last[owner[kept]])]
    weight, owner = (odds[kept] / likelihood[kept]) ** 2, owner[kept]

    def total(values: Floats | float) -> Doubles:
        return np.bincount(owner, weight * values, len(found)).astype(np.float64)

    # Weighted least squares of lateness on time, about the weighted mean time.
    moment_s, late_s, precision = peaks.time_s[kept], late_s[kept], precision[kept]
    mass = total(1.0) + 1e-9
    centre_s, delay_s = total(moment_s) / mass, total(late_s) / mass
    moment_s = moment_s - centre_s[owner].astype(np.float32)
    drag = total(moment_s * late_s) / (total(moment_s**2) + (focus.error_s / SPEED_ERROR) ** 2)
    return replace(
        found,
        original_s=found.original_s + centre_s,
        query_s=found.query_s + centre_s / found.speed + delay_s,
        speed=1 / (1 / found.speed + drag),
        cents=found.cents + total(precision * sharp_cents[kept]) / (total(precision) + 1e-3),
        score=score,
        start_s=start_s - centre_s,
        end_s=end_s - centre_s,
    )


def _best_run(
    evidence: Floats, cell: NDArray[np.intp], slots: int, count: int
) -> tuple[Doubles, NDArray[np.intp], NDArray[np.intp]]:
    """The largest sum over consecutive slots for each of `count` alignments, and its bounds."""
    gain, loss = (
        np.bincount(cell, part, slots * count).astype(np.float32).reshape(slots, count)
        for part in (np.maximum(evidence, 0), np.minimum(evidence, 0))
    )
    crowd = gain.copy()
    crowd[1:] += 0.6 * gain[:-1]
    crowd[:-1] += 0.6 * gain[1:]
    running = np.zeros((slots + 1, count), np.float32)
    credited = gain * (MOST_PER_MOMENT / np.maximum(crowd, MOST_PER_MOMENT))
    np.cumsum(credited + loss, axis=0, out=running[1:])
    rise = running - np.minimum.accumulate(running, axis=0)
    last = rise.argmax(axis=0)
    is_start = (rise == 0) & (np.arange(slots + 1)[:, None] <= last)
    first = slots - is_start[::-1].argmax(axis=0)
    return rise[last, np.arange(count)].astype(np.float64), first, last
