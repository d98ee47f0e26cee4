"""How much of a track to hear: all of it, or windows spread over it in a fixed order."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from audiotag.analysis.cache import Cache, Entry
from audiotag.plugin import Feature, FloatArray
from audiotag.registry import Plugin

Settled = Callable[[Sequence[FloatArray], Sequence[int], int], int | None]
"""Given each feature's frames, some counts of windows and the number in the whole track: the first count
after which more windows would not change the result, if any. It must pickle."""

ROUNDS = (4, 6, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 48, 56, 64, 80, 96, 112)
"""The counts of windows at which listening may stop early."""
MAX_WINDOWS = 128
"""No more than this are tried, silent ones included."""
SHORT_TRACK_WINDOWS = 12
"""A track of no more windows than this is heard whole: seeking would save nothing."""


def spread(n_windows: int) -> Iterator[int]:
    """Every window's index once, in an order whose every prefix covers the track evenly."""
    bits = max(3, (n_windows - 1).bit_length())
    seen = set()
    for step in range(2**bits):
        fraction = int(f"{step:0{bits}b}"[::-1], 2) / 2**bits + 1 / 16  # the middles of eighths come first
        index = int(fraction % 1 * n_windows)
        if index not in seen:
            seen.add(index)
            yield index


def _grid(feature: Feature) -> tuple[int, int, int]:
    return feature.rate_hz, feature.window_samples, feature.hop_samples


@dataclass(frozen=True)
class Listening:
    """What to compute for each file."""

    features: Sequence[Plugin[Feature]]
    max_windows: int | None = None
    settled: Settled | None = None

    @functools.cached_property
    def in_windows(self) -> bool:
        """Sampling needs features that allow it, and that agree on their windows."""
        first, *others = impls = [feature.impl for feature in self.features]
        if self.max_windows is None or not all(feature.sampled for feature in impls):
            return False
        return all(_grid(other) == _grid(first) for other in others)

    @functools.cached_property
    def keys(self) -> list[str]:
        """The cache key of each feature's frames."""
        return [feature.key + ("-spread" if self.in_windows else "") for feature in self.features]

    def recall(self, cache: Cache, audio_id: str) -> list[Entry | None]:
        return [cache.get(audio_id, key) for key in self.keys]

    def suffices(self, entries: Sequence[Entry]) -> bool:
        """Whether listening ends with these windows, given that it did not with fewer."""
        count = len(entries[0].frames)
        if count == self.max_windows:
            return True
        frames = [entry.frames.astype(np.float32) for entry in entries]
        clear = self.settled and self.settled(frames, [count], entries[0].n_windows)
        return bool(clear and self.select(entries))  # rounding differs with the batch, and `select` decides

    def select(self, entries: Sequence[Entry | None]) -> list[FloatArray] | None:
        """Exactly the frames that a cold run would hear, as float32; None if some are missing."""
        found = [entry for entry in entries if entry]
        if len(found) < len(entries):
            return None
        frames = [entry.frames.astype(np.float32) for entry in found]
        if not self.in_windows:
            return frames
        available, complete = min(map(len, frames)), all(entry.complete for entry in found)
        if complete and available <= SHORT_TRACK_WINDOWS:
            return frames
        assert self.max_windows is not None
        frames = [each[: min(available, self.max_windows)] for each in frames]
        counts = [count for count in ROUNDS if count <= len(frames[0])]
        if self.settled and counts and (count := self.settled(frames, counts, found[0].n_windows)):
            return [each[:count] for each in frames]
        return frames if complete or available >= self.max_windows else None
