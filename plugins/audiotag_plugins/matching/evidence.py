"""Weigh an alignment: project the original's peaks into the query and see what is there.

The score is a log likelihood ratio, in nepers, of "this stretch of the original is in the mix"
against "the query's peaks lie there by chance".
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from audiotag_plugins.matching.alignments import Alignments, Doubles
from audiotag_plugins.matching.catalogue import Catalogue
from audiotag_plugins.matching.peaks import (
    BIN_HZ,
    HOP_S,
    N_BINS,
    SALIENCE_STEPS,
    Floats,
    Peaks,
    Spectrogram,
    moving_mean,
    to_hz,
)

QUERY_RANKS = 30
ERROR_HZ = 1.1
PEAK_ODDS, RARITY_POWER = 0.75, 0.6
CENTS_PER_NEPER = 1200 / np.log(2)
SLOT_S = 0.04
MOST_PER_MOMENT = 6.0  # one chord or drum hit is one coincidence, however many peaks it has
BRIEF_S = 1.3  # two records often share a note or two, so briefer runs are discounted
SPEED_ERROR = 0.02

CELL_S = 0.02
CELL_REACH, COLUMN_REACH = 3, 3
KNEE_HZ, COLUMNS_PER_NEPER = 900.0, 300  # columns are 3 Hz wide, and widen above the knee
COLUMN_OF_CENTS = (COLUMNS_PER_NEPER * np.arcsinh(to_hz(np.arange(9000, dtype=np.float32)) / KNEE_HZ)).astype(
    np.int32
)
COLUMNS = int(COLUMN_OF_CENTS[-1]) + COLUMN_REACH + 1
BIN_OF_CENTS = np.minimum(np.rint(to_hz(np.arange(9000, dtype=np.float32)) / BIN_HZ), N_BINS - 1).astype(
    np.int32
)
INDEX_BITS = 21
GRADES, GRADES_PER_NEPER, GRADE_OF_ZERO = 1024, 16, 600
GLANCE_S = 0.35
ROW_FRAMES, ROW_STEP, ROW_BLOCK = 90, 3, 900
USUAL_RATIO, ROW_POWER = 0.85, 1.6

RATIO_OF_SALIENCE = (
    0.02 + 2.7 / (1 + np.exp(-1.6 * (np.arange(256, dtype=np.uint8).view(np.int8) / SALIENCE_STEPS - 0.9)))
).astype(np.float32)
"""Mixing only adds energy, so a hollow where the original has a peak speaks strongly against it."""
ROUGH_OF_GRADE = np.log1p(
    PEAK_ODDS / 0.02 * np.exp((np.arange(GRADES) - GRADE_OF_ZERO) / GRADES_PER_NEPER)
).astype(np.float32)
PEAKS_PER_S = 61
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

    def __init__(self, spectrogram: Spectrogram, period_s: float = np.inf) -> None:
        self.peaks = peaks = spectrogram.peaks
        self._log_ratio = np.pad(_log_ratios(spectrogram.salience), ((1, 1), (0, 0)), constant_values=-127)
        hz = to_hz(peaks.cents)
        self.period_s = period_s
        self.duration_s = float(peaks.time_s.max(initial=0))
        # Peak 0 stands for "none near": it is too far away to count.
        self.time_s = np.append(np.float32(-1e3), peaks.time_s)
        self.cents = np.append(np.float32(0), peaks.cents)
        self.error_cents2 = np.append(1, (ERROR_HZ * CENTS_PER_NEPER / hz) ** 2).astype(np.float32)
        per_s_cent = _chance_density(peaks, hz) * hz / CENTS_PER_NEPER
        self.rarity = np.append(0, (2 * np.pi * per_s_cent) ** -RARITY_POWER).astype(np.float32)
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
            grade = np.clip(merit * GRADES_PER_NEPER + GRADE_OF_ZERO, 0, GRADES - 1).astype(np.int32)
            entry = grade << INDEX_BITS | np.arange(1, len(cell) + 1, dtype=np.int32)
            np.maximum.at(raster, (cell + step * COLUMNS + sideways).ravel(), entry.ravel())
        return raster

    def nearest(self, time_s: Floats, cents: Floats) -> NDArray[np.intp]:
        entry = self._raster.take(self._cell(time_s, cents))
        return (entry & (1 << INDEX_BITS) - 1).astype(np.intp)

    def log_ratio(self, time_s: Floats, cents: Floats) -> Floats:
        """The evidence that the salience alone gives to a peak of the original at each place."""
        row = np.clip(time_s * (1 / HOP_S) + 1.5, 0, len(self._log_ratio) - 1).astype(np.int32)
        cell = row * N_BINS + BIN_OF_CENTS.take(cents.astype(np.int32), mode="clip")
        return self._log_ratio.take(cell) * np.float32(1 / SALIENCE_STEPS)

    def rough_evidence(self, time_s: Floats, cents: Floats) -> Floats:
        grade = self._raster.take(self._cell(time_s, cents)) >> INDEX_BITS
        return np.asarray(ROUGH_OF_GRADE.take(grade) + self.log_ratio(time_s, cents))


def _log_ratios(salience: NDArray[np.int8]) -> NDArray[np.int8]:
    """The evidence for a peak at each cell, in the steps of the salience.

    A held note is salient at any time, and any record in the same key has peaks on it. So a ratio is
    divided by its mean along the row, where that is above the usual.
    """
    evidence = np.empty_like(salience)
    for start in range(0, len(salience), ROW_BLOCK):
        first = max(start - ROW_FRAMES, 0)
        ratio = RATIO_OF_SALIENCE.take(salience[first : start + ROW_BLOCK + ROW_FRAMES].view(np.uint8))
        held = (
            np.maximum(moving_mean(ratio[::ROW_STEP], ROW_FRAMES // ROW_STEP | 1) / USUAL_RATIO, 1)
            ** ROW_POWER
        )
        ratio /= np.repeat(held, ROW_STEP, axis=0)[: len(ratio)]
        own = ratio[start - first :][:ROW_BLOCK]
        evidence[start : start + ROW_BLOCK] = np.clip(np.rint(np.log(own) * SALIENCE_STEPS), -127, 127)
    return evidence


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


def glance(catalogue: Catalogue, query: QueryMap, found: Alignments) -> Doubles:
    """A rough score from the peaks within GLANCE_S, at a tenth of the cost of `weigh`."""
    scores = []
    for batch in _batches(found, GLANCE_S):
        sizes, _, time_s, cents = _project(catalogue, batch, GLANCE_S)
        evidence = np.append(query.rough_evidence(time_s, cents), np.float32(0))
        scores.append(np.add.reduceat(evidence, np.cumsum(sizes) - sizes) * (sizes > 0))
    return np.concatenate(scores, dtype=np.float64)


def weigh(catalogue: Catalogue, query: QueryMap, found: Alignments, focus: Focus) -> Alignments:
    """Score each alignment, find the stretch that matches, and refit it to the peaks that do."""
    return Alignments.join(
        [_weigh(catalogue, query, batch, focus) for batch in _batches(found, focus.reach_s)]
    )


def _batches(found: Alignments, reach_s: float) -> Iterator[Alignments]:
    size = max(int(BATCH_PEAKS / (2 * reach_s * PEAKS_PER_S)), 1)
    return (found[start : start + size] for start in range(0, max(len(found), 1), size))


def _project(
    catalogue: Catalogue, found: Alignments, reach_s: float
) -> tuple[NDArray[np.intp], Peaks, Floats, Floats]:
    """The count of each alignment's peaks, those peaks, and their time and pitch in the query."""
    sizes, peaks = catalogue.peaks_near(found.original, found.original_s, reach_s)

    def spread(values: Doubles) -> Floats:
        return np.repeat(values.astype(np.float32), sizes)

    time_s = spread(found.query_s) + peaks.time_s * spread(1 / found.speed)
    return sizes, peaks, time_s, peaks.cents + spread(found.cents)


def _weigh(catalogue: Catalogue, query: QueryMap, found: Alignments, focus: Focus) -> Alignments:
    sizes, peaks, time_s, cents = _project(catalogue, found, focus.reach_s)
    nearest = query.nearest(time_s, cents)
    late_s = query.time_s.take(nearest) - time_s
    sharp_cents = query.cents.take(nearest) - cents
    precision = 1 / (query.error_cents2.take(nearest) + focus.error_cents**2)
    closeness = 1 / (1 + late_s**2 * (0.25 / focus.error_s**2) + sharp_cents**2 * precision * 0.25)
    odds = closeness**2 * closeness * np.sqrt(precision) * query.rarity.take(nearest)
    odds *= PEAK_ODDS / focus.error_s
    evidence = query.log_ratio(time_s, cents) + np.log1p(odds)

    half = int((focus.reach_s + 0.2) / SLOT_S) + 1
    slot = (peaks.time_s / SLOT_S + half).astype(np.intp)
    owner = np.repeat(np.arange(len(found)), sizes)
    score, first, last = _best_run(evidence, slot * len(found) + owner, 2 * half, len(found))
    start_s, end_s = (first - half) * SLOT_S, (last - half) * SLOT_S
    length_s = np.maximum(end_s - start_s, SLOT_S)
    score *= np.minimum(1, query.period_s * found.speed / length_s)
    score *= np.minimum(1, length_s / BRIEF_S) ** 0.6

    kept = np.flatnonzero(odds > 0.3)
    kept = kept[(slot[kept] >= first[owner[kept]]) & (slot[kept] < last[owner[kept]])]
    weight, owner = (odds[kept] / (1 + odds[kept])) ** 2, owner[kept]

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
