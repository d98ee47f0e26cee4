"""Precisely located spectral peaks, ranked against their neighbours.

A peak keeps its place to about 1 Hz and 4 ms when other music is mixed over it. All thinning
is by rank within a band, so a filtered sample keeps the peaks of the band that is left.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from audiotag.dsp.spectrum import frame, hann
from audiotag.plugin import Feature, FloatArray

RATE_HZ = 11_025
WINDOW_SAMPLES = 1536
HOP_SAMPLES = 128
HOP_S = HOP_SAMPLES / RATE_HZ
BIN_HZ = RATE_HZ / WINDOW_SAMPLES
LOWEST_HZ, HIGHEST_HZ = 70.0, 5000.0
ZERO_CENTS_HZ = 50.0
N_BINS = 728  # leaves room above HIGHEST_HZ for the background

FLOOR = 1e-3  # of the magnitude of white noise as loud as the track
SILENCE_RMS = 1e-5
COARSE = 4  # the background is smooth, so it is computed for every fourth frame
BACKGROUND_STEPS, BACKGROUND_BINS = 11, 61
ONSET_MEMORY_S = 0.15
ONSET_WEIGHT = 0.5
SALIENCE_STEPS = 32
WEAKEST = 0.05  # nepers above the background; below it lies the rounding noise of silence
RANK_REACH_S, RANK_REACH_CENTS = 0.5, 600
STORED_RANKS = 10
BLOCK_FRAMES, MARGIN_FRAMES = 1024, 48


@dataclass(frozen=True)
class Peaks:
    """Peaks in time order. A peak's rank counts the stronger ones near it: 0 is the best."""

    time_s: FloatArray
    cents: FloatArray
    rank: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, which: slice | NDArray[np.bool_] | NDArray[np.intp]) -> Peaks:
        return Peaks(self.time_s[which], self.cents[which], self.rank[which])

    def best(self, ranks: int) -> Peaks:
        """Keep the peaks whose rank is under `ranks`."""
        return self[self.rank < ranks]

    def to_rows(self) -> FloatArray:
        """(n_peaks, 3): time in seconds, cents above 50 Hz, rank."""
        return np.column_stack([self.time_s, self.cents, self.rank]).astype(np.float32)

    @classmethod
    def from_rows(cls, rows: FloatArray) -> Peaks:
        time_s, cents, rank = np.ascontiguousarray(rows.T, dtype=np.float32)
        return cls(time_s, cents, rank.astype(np.int32))


@dataclass(frozen=True)
class PeaksFeature(Feature):
    """About 61 rows a second, unevenly spaced: see `Peaks.to_rows`."""

    @property
    def rate_hz(self) -> int:
        return RATE_HZ

    @property
    def window_samples(self) -> int:
        return WINDOW_SAMPLES

    @property
    def hop_samples(self) -> int:
        return HOP_SAMPLES

    @property
    def size(self) -> int:
        return 3

    @property
    def streams(self) -> bool:
        return False

    def extract(self, audio: FloatArray) -> FloatArray:
        return find_peaks(np.asarray(audio, np.float32), ranks=STORED_RANKS).to_rows()


def to_hz(cents: FloatArray) -> FloatArray:
    return np.asarray(ZERO_CENTS_HZ * np.exp2(cents * np.float32(1 / 1200)))


@dataclass(frozen=True)
class Spectrogram:
    """What is kept of a query's sound."""

    peaks: Peaks
    salience: NDArray[np.int8]
    """(n_frames, n_bins), in steps of 1 / SALIENCE_STEPS nepers. Frame n is centred on n * HOP_S."""


def find_peaks(audio: FloatArray, *, ranks: int) -> Peaks:
    """Mono audio at RATE_HZ -> its peaks of rank under `ranks`. Ignores a constant gain."""
    return _ranked([_maxima(*block) for block in _blocks(audio)]).best(ranks)


def analyse(audio: FloatArray, *, ranks: int) -> Spectrogram:
    """As `find_peaks`, but also keeps the salience from which the peaks were picked."""
    maxima, steps = [], []
    for level, salience, own, first in _blocks(audio):
        maxima.append(_maxima(level, salience, own, first))
        steps.append(np.clip(np.rint(salience[own] * SALIENCE_STEPS), -127, 127).astype(np.int8))
    return Spectrogram(_ranked(maxima).best(ranks), np.concatenate(steps))


def _blocks(audio: FloatArray) -> Iterator[tuple[FloatArray, FloatArray, slice, int]]:
    """Overlapping blocks of frames: level, salience, the rows that are not margin, the first's number."""
    rms = max(float(audio.std()) if len(audio) else 0.0, SILENCE_RMS)
    taper = hann(WINDOW_SAMPLES) / np.float32(rms * np.sqrt(WINDOW_SAMPLES))
    frames = frame(np.pad(audio, WINDOW_SAMPLES // 2), frame_samples=WINDOW_SAMPLES, hop_samples=HOP_SAMPLES)
    for start in range(0, len(frames), BLOCK_FRAMES):
        first = max(start - 2 * MARGIN_FRAMES, 0)
        level = _log_spectrogram(frames[first : start + BLOCK_FRAMES + MARGIN_FRAMES], taper)
        yield level, _salience(level), slice(start - first, start - first + BLOCK_FRAMES), first


def _ranked(blocks: Sequence[FloatArray]) -> Peaks:
    maxima = np.concatenate(blocks)
    time_s, cents, strength = np.ascontiguousarray(maxima[np.argsort(maxima[:, 0], kind="stable")].T)
    return Peaks(time_s, cents, _rank(time_s, cents, strength))


def _log_spectrogram(frames: FloatArray, taper: FloatArray) -> FloatArray:
    """-> (n_frames, N_BINS) in nepers, lightly smoothed over time."""
    magnitude = np.empty((len(frames), N_BINS), np.float32)
    for start in range(0, len(frames), 32):  # few enough to stay in the processor's cache
        spectra = np.fft.rfft(frames[start : start + 32] * taper, norm="forward")
        np.abs(spectra[:, :N_BINS], out=magnitude[start : start + 32])
    padded = np.concatenate([magnitude[:1], magnitude, magnitude[-1:]])
    pairs = padded[1:] + padded[:-1]
    return np.asarray(np.log(pairs[1:] + pairs[:-1] + np.float32(4 * FLOOR / WINDOW_SAMPLES)))


def moving_mean(values: FloatArray, width: int) -> FloatArray:
    """Mean of `width` (odd) neighbouring rows, mirrored at the ends."""
    total = np.pad(values, ((width // 2 + 1, width // 2), (0, 0)), "symmetric").cumsum(axis=0)
    return np.asarray((total[width:] - total[:-width]) / width)


def _salience(level: FloatArray) -> FloatArray:
    """Height above the local background, less part of what has just been sounding."""
    n_frames, n_bins = level.shape
    whole = np.pad(level, ((0, -n_frames % COARSE), (0, 0)), "edge")
    coarse = whole.reshape(-1, COARSE, n_bins).mean(axis=1)
    coarse = moving_mean(coarse, BACKGROUND_STEPS)
    coarse = moving_mean(coarse.T, BACKGROUND_BINS).T
    # Interpolated, since a step between frames would move the peaks beside it.
    steps = np.ascontiguousarray(coarse)
    slope = np.gradient(steps, axis=0) if len(steps) > 1 else np.zeros_like(steps)
    within = ((np.arange(COARSE) + 0.5) / COARSE - 0.5).astype(np.float32)[:, None]
    background = steps[:, None] + slope[:, None] * within
    height = level - background.reshape(-1, n_bins)[:n_frames]

    decay = np.float32(np.exp(-HOP_S / ONSET_MEMORY_S))
    memory = np.maximum(height, 0) * np.float32(ONSET_WEIGHT * (1 - decay))
    for before, now in pairwise(memory):
        now += decay * before
    height[1:] -= memory[:-1]
    return height


def _vertex(before: FloatArray, at: FloatArray, after: FloatArray, limit: float) -> FloatArray:
    """Offset of the top of the parabola through three evenly spaced values."""
    curvature = np.maximum(2 * at - before - after, 1e-6)
    return np.asarray(np.clip(0.5 * (after - before) / curvature, -limit, limit))


def _maxima(level: FloatArray, salience: FloatArray, own: slice, first: int) -> FloatArray:
    """-> (n_maxima, 3): time, cents and strength of each maximum over ±4 frames and ±2 bins."""
    salience = np.pad(salience, ((4, 4), (0, 0)), constant_values=-1)
    low, high = int(np.ceil(LOWEST_HZ / BIN_HZ)), int(HIGHEST_HZ / BIN_HZ)
    top = salience[:, low - 2 : high + 2]
    top = np.maximum(np.maximum(top[:-2], top[1:-1]), top[2:])
    top = np.maximum(np.maximum(top[:-6], top[3:-3]), top[6:])[own]
    pairs = np.maximum(top[:, :-1], top[:, 1:])
    top = np.maximum(np.maximum(pairs[:, :-3], pairs[:, 2:-1]), top[:, 4:])
    is_peak = salience[4:-4, low:high][own] >= np.maximum(top, WEAKEST)
    row, column = np.divmod(np.flatnonzero(is_peak), high - low)
    row += own.start
    column += low
    before, strength, after = (salience[row + 4 + step, column] for step in (-1, 0, 1))
    below, at, above = (level[row, column + step] for step in (-1, 0, 1))
    time_s = np.maximum(first + row + _vertex(before, strength, after, 0.5), 0) * HOP_S
    hz = (column + _vertex(below, at, above, 0.7)) * BIN_HZ
    return np.column_stack([time_s, 1200 * np.log2(hz / ZERO_CENTS_HZ), strength]).astype(np.float32)


def _rank(time_s: FloatArray, cents: FloatArray, strength: FloatArray) -> NDArray[np.int32]:
    """Count the stronger peaks within RANK_REACH_S and RANK_REACH_CENTS of each."""
    later = np.searchsorted(time_s, time_s + RANK_REACH_S) - np.arange(len(time_s)) - 1
    later = later.astype(np.int16)
    pitch = cents.astype(np.int16)
    rank = np.zeros(len(time_s), np.int16)
    for lag in range(1, later.max(initial=0) + 1):
        near = (later[:-lag] >= lag) & (np.abs(pitch[lag:] - pitch[:-lag]) <= RANK_REACH_CENTS)
        rises = near & (strength[lag:] > strength[:-lag])
        rank[:-lag] += rises
        rank[lag:] += near ^ rises
    return rank.astype(np.int32)
