"""A query, laid out so that the evidence for a peak at any time and pitch is one lookup away."""

import numpy as np
from numpy.typing import NDArray

from audiotag.plugin import FloatArray
from audiotag_plugins.matching.peaks import (
    BIN_HZ,
    HOP_S,
    N_BINS,
    SALIENCE_STEPS,
    Peaks,
    Spectrogram,
    moving_mean,
    to_hz,
)

QUERY_RANKS = 30
ERROR_HZ = 1.1
CENTS_PER_NEPER = 1200 / np.log(2)
PEAK_ODDS = 0.75
RARITY_POWER = 0.6  # under 1, since the chance density is only an estimate

# The raster of peaks. An entry is a grade, the log odds of its peak at that cell, above the peak's index.
CELL_S = 0.02
CELL_REACH, COLUMN_REACH = 3, 3
KNEE_HZ, COLUMNS_PER_NEPER = 900.0, 300  # columns are 3 Hz wide, and widen above the knee
INDEX_BITS = 21
GRADES, GRADES_PER_NEPER, GRADE_OF_ZERO = 1024, 16, 600

# The raster of salience. A row is judged over ROW_FRAMES, from every ROW_STEP-th of them.
ROW_FRAMES, ROW_STEP, ROW_BLOCK = 90, 3, 900
USUAL_RATIO, ROW_POWER = 0.85, 1.6


def _column(hz: FloatArray) -> FloatArray:
    return np.asarray(COLUMNS_PER_NEPER * np.arcsinh(hz / KNEE_HZ))


_HZ_OF_CENTS = to_hz(np.arange(9000, dtype=np.float32))
COLUMN_OF_CENTS = _column(_HZ_OF_CENTS).astype(np.int32)
COLUMNS = int(COLUMN_OF_CENTS[-1]) + COLUMN_REACH + 1
BIN_OF_CENTS = np.minimum(np.rint(_HZ_OF_CENTS / BIN_HZ), N_BINS - 1).astype(np.int32)

_NEPERS_OF_BYTE = np.arange(256, dtype=np.uint8).view(np.int8) / SALIENCE_STEPS
RATIO_OF_SALIENCE = (0.02 + 2.7 / (1 + np.exp(-1.6 * (_NEPERS_OF_BYTE - 0.9)))).astype(np.float32)
"""Mixing only adds energy, so a hollow where the original has a peak speaks strongly against it."""
_ODDS_OF_GRADE = PEAK_ODDS / CELL_S * np.exp((np.arange(GRADES) - GRADE_OF_ZERO) / GRADES_PER_NEPER)
ROUGH_OF_GRADE = np.log1p(_ODDS_OF_GRADE).astype(np.float32)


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

    def _cell(self, time_s: FloatArray, cents: FloatArray) -> NDArray[np.int32]:
        row = np.clip(time_s * (1 / CELL_S) + (CELL_REACH + 1), 0, self._rows - 1).astype(np.int32)
        return row * COLUMNS + COLUMN_OF_CENTS.take(cents.astype(np.int32), mode="clip")

    def _paint(self) -> NDArray[np.int32]:
        """Spread each peak over the cells around it. A cell keeps the one with the best odds there."""
        raster = np.zeros(self._rows * COLUMNS, np.int32)
        time_s, cents = self.time_s[1:], self.cents[1:]
        cell = self._cell(time_s, cents)
        column = _column(to_hz(cents))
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

    def nearest(self, time_s: FloatArray, cents: FloatArray) -> NDArray[np.intp]:
        """Indices into `time_s`, `cents`, `error_cents2` and `rarity`."""
        entry = self._raster.take(self._cell(time_s, cents))
        return (entry & (1 << INDEX_BITS) - 1).astype(np.intp)

    def log_ratio(self, time_s: FloatArray, cents: FloatArray) -> FloatArray:
        """The evidence that the salience alone gives to a peak of the original at each place."""
        row = np.clip(time_s * (1 / HOP_S) + 1.5, 0, len(self._log_ratio) - 1).astype(np.int32)
        cell = row * N_BINS + BIN_OF_CENTS.take(cents.astype(np.int32), mode="clip")
        return np.asarray(self._log_ratio.take(cell) * np.float32(1 / SALIENCE_STEPS))

    def rough_evidence(self, time_s: FloatArray, cents: FloatArray) -> FloatArray:
        """The evidence of salience and peaks together, as exact as a cell."""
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
        along_row = moving_mean(ratio[::ROW_STEP], ROW_FRAMES // ROW_STEP | 1)
        held = np.maximum(along_row / USUAL_RATIO, 1) ** ROW_POWER
        ratio /= np.repeat(held, ROW_STEP, axis=0)[: len(ratio)]
        own = ratio[start - first :][:ROW_BLOCK]
        evidence[start : start + ROW_BLOCK] = np.clip(np.rint(np.log(own) * SALIENCE_STEPS), -127, 127)
    return evidence


def _chance_density(peaks: Peaks, hz: FloatArray) -> FloatArray:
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
    # Ranks are counted over a second by an octave, which is 0.707 times the frequency wide.
    spread = (rank + 4) / (0.707 * hz) + row / 6
    return np.asarray(spread * np.maximum(1, (column + 1) / (0.012 * near + 1)), np.float32)
