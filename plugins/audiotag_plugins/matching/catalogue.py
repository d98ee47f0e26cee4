"""The arrays that `align` stores for a group of originals, and how to read them.

The originals lie end to end on one time axis, each starting on a block of 256 ms.

| array       | one uint32 for each   | bits, high to low                               |
|-------------|-----------------------|-------------------------------------------------|
| codes       | triplet, sorted       | shape key 20, pitch in steps of 2 cents 12      |
| places      | triplet               | time in ticks of 10 ms 25, log span 7           |
| peaks       | peak, in time order   | milliseconds modulo 2**15 15, rank 4, cents 13  |
| first_peak  | block, and one more   | index into peaks                                |
| first_block | original, and one more| index into first_peak                           |
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from audiotag.plugin import FloatArray
from audiotag_plugins.matching.peaks import STORED_RANKS, Peaks
from audiotag_plugins.matching.triplets import MIN_SPAN_S, make_triplets, shape_key

TRIPLET_RANKS, PARTNERS, REACH_S = 5, 4, 0.5
MOST_WEAKNESS = 8

BLOCK_MS = 256
TICK_S = 0.01
PITCH_BITS, PITCH_STEP_CENTS = 12, 2
SPAN_BITS, SPAN_STEPS_PER_OCTAVE = 7, 44
CLOCK_BITS, RANK_BITS, CENTS_BITS = 15, 4, 13
MAX_TICKS = 1 << (32 - SPAN_BITS)


def span_steps(log2_span_s: FloatArray) -> FloatArray:
    return (log2_span_s - np.float32(np.log2(MIN_SPAN_S))) * SPAN_STEPS_PER_OCTAVE


def _whole(values: FloatArray) -> NDArray[np.int32]:
    return np.rint(values).astype(np.int32)


def build(originals: Iterable[Peaks]) -> dict[str, NDArray[Any]]:
    """Lay originals out as the arrays above. They may last 93 hours together."""
    postings, packed, per_block, first_block = [], [], [], [0]
    for original in originals:
        peaks = original.best(STORED_RANKS)
        time_ms = np.rint(peaks.time_s.astype(np.float64) * 1000).astype(np.int64)
        start_ms = first_block[-1] * BLOCK_MS
        clock = (time_ms + start_ms) % (1 << CLOCK_BITS)
        word = (clock << RANK_BITS | peaks.rank) << CENTS_BITS | _whole(peaks.cents)
        packed.append(word.astype(np.uint32))
        per_block.append(np.bincount(time_ms // BLOCK_MS, minlength=1))
        first_block.append(first_block[-1] + len(per_block[-1]))
        postings.append(_postings(peaks, start_ms / 1000))
    if first_block[-1] * BLOCK_MS / 1000 >= MAX_TICKS * TICK_S:
        raise ValueError("these originals are too long for one time axis")
    merged = np.concatenate(postings)
    del postings
    merged.sort()
    halves = merged.astype("<u8", copy=False).view("<u4").reshape(-1, 2)
    return {
        "codes": halves[:, 1],
        "places": halves[:, 0],
        "peaks": np.concatenate(packed),
        "first_peak": np.concatenate([[0], *per_block]).cumsum().astype(np.uint32),
        "first_block": np.array(first_block, np.uint32),
    }


def _postings(peaks: Peaks, start_s: float) -> NDArray[np.uint64]:
    """One original's triplets, each as its code above its place."""
    found = make_triplets(peaks.best(TRIPLET_RANKS), partners=PARTNERS, reach_s=REACH_S)
    key = shape_key(_whole(found.low), _whole(found.high), _whole(found.angle)).astype(np.int64)
    code = key << PITCH_BITS | _whole(found.cents / PITCH_STEP_CENTS)
    tick = np.rint((found.time_s.astype(np.float64) + start_s) / TICK_S).astype(np.int64)
    place = tick << SPAN_BITS | _whole(span_steps(found.log2_span_s))
    postings: NDArray[np.uint64] = code.astype(np.uint64) << 32 | place.astype(np.uint64)
    return postings[found.weakness <= MOST_WEAKNESS]


class Catalogue:
    """Reads the arrays of `build`, which may be memory-mapped. Times are on the shared axis."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]], wanted: NDArray[np.bool_] | None = None) -> None:
        self.codes: NDArray[np.uint32] = np.asarray(arrays["codes"])
        self.places: NDArray[np.uint32] = np.asarray(arrays["places"])
        self._peaks = np.asarray(arrays["peaks"])
        self._first_peak = np.asarray(arrays["first_peak"])
        self._first_block = np.asarray(arrays["first_block"]).astype(np.intp)
        self.starts_s: FloatArray = self._first_block * (BLOCK_MS / 1000)
        self.wanted = np.ones(len(self.starts_s) - 1, bool) if wanted is None else wanted

    def find(
        self, first: NDArray[np.uint32], last: NDArray[np.uint32]
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The start and count of the postings with codes from `first` to `last`. Both must rise."""
        begin, end = np.empty((2, len(first)), np.intp)
        # Searching a few hundred at a time, in just their part of the codes, takes half as long.
        for start in range(0, len(first), 512):
            some = slice(start, start + 512)
            low, high = (
                self.codes.searchsorted(first[start]),
                self.codes.searchsorted(last[some][-1], "right"),
            )
            begin[some] = low + self.codes[low:high].searchsorted(first[some])
            end[some] = low + self.codes[low:high].searchsorted(last[some], "right")
        return begin, end - begin

    def original_at(self, time_s: NDArray[np.float64]) -> NDArray[np.intp]:
        return np.searchsorted(self.starts_s[1:-1], time_s, side="right")

    def peaks_of(self, original: int) -> Peaks:
        """All peaks of one original, timed from its own start."""
        first, last = self._first_block[original : original + 2]
        bounds = self._first_peak[first : last + 1].astype(np.intp)
        block_ms = np.repeat(np.arange(last - first) * BLOCK_MS, np.diff(bounds))
        clock, rank, cents = _unpack(self._peaks[bounds[0] : bounds[-1]])
        time_s = (block_ms + clock % BLOCK_MS) / 1000
        return Peaks(time_s.astype(np.float32), cents, rank)

    def peaks_near(
        self, original: NDArray[np.intp], time_s: NDArray[np.float64], reach_s: float
    ) -> tuple[NDArray[np.intp], Peaks]:
        """The peaks within about `reach_s` (at most 16) of each time, timed from it.

        The groups come one after another; the first result holds the size of each.
        """
        low, high = self._first_block[original], self._first_block[original + 1]
        first, last = (
            self._first_peak[np.clip(np.rint(edge_s * (1000 / BLOCK_MS)).astype(np.intp), low, high)]
            for edge_s in (time_s - reach_s, time_s + reach_s)
        )
        sizes = (last - first).astype(np.intp)
        clock, rank, cents = _unpack(self._peaks.take(ranges(first.astype(np.intp), sizes)))
        half_turn = 1 << (CLOCK_BITS - 1)
        now_ms = np.rint(time_s * 1000).astype(np.int64)
        clock += np.repeat(((half_turn - now_ms) % (2 * half_turn)).astype(np.int32), sizes)
        offset_ms = (clock & (2 * half_turn - 1)) - half_turn
        return sizes, Peaks(offset_ms.astype(np.float32) * np.float32(0.001), cents, rank)


def _unpack(words: NDArray[np.uint32]) -> tuple[NDArray[np.int32], NDArray[np.int32], FloatArray]:
    return (
        (words >> (RANK_BITS + CENTS_BITS)).view(np.int32),
        (words >> CENTS_BITS & (1 << RANK_BITS) - 1).view(np.int32),
        (words & (1 << CENTS_BITS) - 1).view(np.int32).astype(np.float32),
    )


def ranges(first: NDArray[np.intp], sizes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Concatenate arange(first[i], first[i] + sizes[i]) for every i."""
    indices = np.repeat(first - (np.cumsum(sizes) - sizes), sizes)
    indices += np.arange(len(indices))
    return indices
