"""Look the query's triplets up, and propose an alignment wherever several hits agree.

Each hit states a pitch shift and a speed of its own, so nothing is searched shift by shift.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from audiotag.plugin import FloatArray
from audiotag_plugins.matching import catalogue as layout
from audiotag_plugins.matching.alignments import Alignments
from audiotag_plugins.matching.catalogue import Catalogue
from audiotag_plugins.matching.peaks import to_hz
from audiotag_plugins.matching.triplets import (
    ANGLES,
    INTERVAL_STEP_CENTS,
    Ints,
    Triplets,
    shape_key,
)

Numbers = NDArray[Any]

MAX_SHIFT_CENTS = 520
MAX_LOG2_SPEED = 0.5  # 0.71 to 1.41 times as fast
PEAK_ERROR_HZ, PEAK_ERROR_S = 1.0, 0.004
RANKS_PER_NEPER = 8.0  # this much weakness makes a triplet e times less likely to be indexed

STEP_S = 2.0  # hits vote in windows of two steps
AGREE_TICKS, AGREE_CENTS, AGREE_LOG2_SPEED = 7, 8, 0.062
BAND_CENTS = 50
MOST_NEIGHBOURS = 12
WORTH_VOTES = 0.2
SLOTS = 64  # moments in a window; hits at the same moment vote once


@dataclass(frozen=True)
class Probes:
    """Ranges of codes to look up, sorted, since that makes the search several times faster."""

    triplets: Triplets
    source: Ints  # index into triplets
    first: NDArray[np.uint32]
    last: NDArray[np.uint32]
    promise: FloatArray  # log chance of finding the true triplet, up to a constant


@dataclass(frozen=True)
class _Hits:
    tick: Ints
    query_s: FloatArray
    cents: FloatArray
    log2_speed: FloatArray
    worth: FloatArray  # log odds of being true, up to a constant

    def then(self, later: _Hits, delay_s: float) -> _Hits:
        return _Hits(
            np.concatenate([self.tick, later.tick]),
            np.concatenate([self.query_s, later.query_s + np.float32(delay_s)]),
            np.concatenate([self.cents, later.cents]),
            np.concatenate([self.log2_speed, later.log2_speed]),
            np.concatenate([self.worth, later.worth]),
        )


def make_probes(triplets: Triplets, count: int) -> Probes:
    """The `count` most promising keys: each triplet's own, and those across a near edge."""
    anchor_hz = to_hz(triplets.cents - triplets.high * INTERVAL_STEP_CENTS)
    interval_error = np.hypot(1.2 * 1731 * PEAK_ERROR_HZ / anchor_hz, 1.5) / INTERVAL_STEP_CENTS
    angle_error = np.exp2(-triplets.log2_span_s) * (1.4 * PEAK_ERROR_S * ANGLES / (2 * np.pi))
    promise = (triplets.weakness / -RANKS_PER_NEPER).astype(np.float32)[None]
    nearest, across = [], []
    for value, error in (
        (triplets.low, interval_error),
        (triplets.high, interval_error),
        (triplets.angle, angle_error),
    ):
        whole = np.rint(value)
        odds = 1.7 * (0.5 - np.abs(value - whole)) / error  # log odds of lying on this side
        stays = -np.log1p(np.exp(-odds)) - np.log(np.maximum(1, 2 * error))
        promise = np.concatenate([promise + stays, promise + (stays - odds)])
        nearest.append(whole.astype(np.int32))
        across.append(np.where(value > whole, np.int32(1), np.int32(-1)))
    chosen = _largest(promise.ravel(), count)
    corner, source = np.divmod(chosen.astype(np.int32), max(len(anchor_hz), 1))
    low, high, angle = (
        nearest[axis].take(source) + across[axis].take(source) * (corner >> axis & 1) for axis in range(3)
    )
    key = shape_key(np.minimum(low, high), high, angle).astype(np.int64) << layout.PITCH_BITS
    pitch = (triplets.cents.take(source) / layout.PITCH_STEP_CENTS).astype(np.int32)
    ordered = np.sort((key | pitch) << 31 | np.arange(len(key)))
    code, order = (ordered >> 31).astype(np.uint32), ordered & (1 << 31) - 1
    top, reach = (1 << layout.PITCH_BITS) - 1, MAX_SHIFT_CENTS // layout.PITCH_STEP_CENTS
    first = code - np.minimum(code & top, reach)
    last = code + np.minimum(top - (code & top), reach)
    return Probes(triplets, source[order], first, last, promise.take(chosen[order]))


def _largest(values: Numbers, count: int) -> NDArray[np.intp]:
    """The indices of about the `count` largest values, judged from a sample of them."""
    if count >= len(values):
        return np.arange(len(values))
    sample = np.sort(values[::17])
    return np.flatnonzero(values > sample[-1 - count * len(sample) // len(values)])


def propose(
    catalogue: Catalogue, probes: Probes, span_s: tuple[float, float], *, cyclic: bool, hits: int, count: int
) -> Alignments:
    """About `count` alignments, scored by votes, from at most `hits` postings.

    `span_s` bounds the times of the triplets. In a `cyclic` span the end joins the start.
    """
    source, first, sizes, worth = _affordable(catalogue, probes, hits)
    length_s = span_s[1] - span_s[0]
    edges_s = np.linspace(*span_s, max(int(np.ceil(length_s / STEP_S)), 2) + 1)
    bounds = np.searchsorted(probes.triplets.time_s[source], edges_s)
    steps = [
        _read(catalogue, probes.triplets, source[a:b], first[a:b], sizes[a:b], worth[a:b])
        for a, b in pairwise(bounds)
    ]
    windows = [early.then(late, 0) for early, late in pairwise(steps)]
    if cyclic:
        windows.append(steps[-1].then(steps[0], length_s))
    voted = zip(windows, edges_s[1:].tolist(), strict=False)
    found = Alignments.join([_vote(window, centre_s) for window, centre_s in voted])
    found = found[_largest(found.score, count)]
    if spare := max(count - len(found), 0):
        found = Alignments.join([found, *(_alone(step, spare // len(steps)) for step in steps)])
    original = catalogue.original_at(found.original_s)
    return replace(found, original=original)[catalogue.wanted[original]]


def _affordable(
    catalogue: Catalogue, probes: Probes, hits: int
) -> tuple[Ints, NDArray[np.intp], NDArray[np.intp], FloatArray]:
    """Triplet, first posting, count and worth of the probes that promise most a posting, in time order.

    Crowded keys cost the most and say the least, so dropping them keeps large catalogues fast.
    """
    first, sizes = catalogue.find(probes.first, probes.last)
    kept = np.flatnonzero(sizes)
    if sizes.sum() > hits:
        cost = np.log(sizes[kept].astype(np.float32)) - probes.promise[kept]
        grade = (np.maximum(cost, 0) * 32).astype(np.intp)
        kept = kept[grade < np.searchsorted(np.bincount(grade, sizes[kept]).cumsum(), hits)]
    kept = np.sort(probes.source[kept].astype(np.int64) << 32 | kept) & 0xFFFFFFFF
    worth = probes.promise[kept] - np.log(sizes[kept].astype(np.float32))
    return probes.source[kept], first[kept], sizes[kept], worth


def _read(
    catalogue: Catalogue,
    triplets: Triplets,
    source: Ints,
    first: NDArray[np.intp],
    sizes: NDArray[np.intp],
    worth: FloatArray,
) -> _Hits:
    """The postings of these probes that imply a possible speed."""
    index = layout.ranges(first, sizes)
    place = catalogue.places.take(index)
    span = (place & (1 << layout.SPAN_BITS) - 1).view(np.int32).astype(np.float32)
    span -= np.repeat(layout.span_steps(triplets.log2_span_s[source]), sizes)
    kept = np.flatnonzero(np.abs(span) <= MAX_LOG2_SPEED * layout.SPAN_STEPS_PER_OCTAVE)
    source = np.repeat(source, sizes).take(kept)
    pitch = catalogue.codes.take(index.take(kept)) & (1 << layout.PITCH_BITS) - 1
    return _Hits(
        tick=(place.take(kept) >> layout.SPAN_BITS).view(np.int32),
        query_s=triplets.time_s.take(source),
        cents=triplets.cents.take(source) - pitch.astype(np.float32) * layout.PITCH_STEP_CENTS,
        log2_speed=span.take(kept) / layout.SPAN_STEPS_PER_OCTAVE,
        worth=np.repeat(worth, sizes).take(kept),
    )


def _alone(hits: _Hits, count: int) -> Alignments:
    """The best single hits. A faint sample of a second or two often leaves no more than one."""
    off_turntable = np.abs(hits.log2_speed - hits.cents / 1200) > AGREE_LOG2_SPEED
    best = _largest(hits.worth - off_turntable, count)
    return _proposals(
        hits.tick[best],
        hits.query_s[best],
        hits.cents[best],
        hits.log2_speed[best],
        1 + WORTH_VOTES * hits.worth[best],
    )


def _proposals(
    tick: Numbers, query_s: Numbers, cents: Numbers, log2_speed: Numbers, vote: Numbers
) -> Alignments:
    unknown = np.zeros(len(tick))
    columns = (tick * layout.TICK_S, query_s, cents, np.exp2(log2_speed), vote, unknown, unknown)
    return Alignments(unknown.astype(np.intp), *(np.asarray(column, np.float64) for column in columns))


def _vote(hits: _Hits, centre_s: float) -> Alignments:
    """One alignment for each cluster of hits: their mean, scored by the moments they span."""
    late_s = hits.query_s - np.float32(centre_s)
    centre_tick = hits.tick - (np.exp2(hits.log2_speed) * late_s / layout.TICK_S).astype(np.int32)
    hit, member, other = _agreeing(hits, centre_tick)
    late_s = late_s.take(hit)

    slot = np.clip((late_s / STEP_S + 1) * (SLOTS / 2), 0, SLOTS - 1).astype(np.uint64)
    moments = np.uint64(1) << slot
    np.bitwise_or.at(moments, member, moments.take(other))
    count = 1 + np.bincount(member, minlength=len(hit))
    vote = np.bitwise_count(moments) + 0.3 * np.log(count)

    leads = count > 1
    precedence = vote + 1e-9 * np.arange(len(vote))
    leads[member[precedence.take(other) > precedence.take(member)]] = False
    own = leads.take(member)
    member, other = member[own], other[own]

    def mean(values: Numbers) -> NDArray[np.float64]:
        total = values + np.bincount(member, values.take(other), len(hit))
        return np.asarray(total[leads] / count[leads])

    tick, cents, log2_speed, worth = (
        mean(values.take(hit)) for values in (hits.tick, hits.cents, hits.log2_speed, hits.worth)
    )
    return _proposals(tick, centre_s + mean(late_s), cents, log2_speed, vote[leads] + WORTH_VOTES * worth)


def _agreeing(hits: _Hits, centre_tick: Ints) -> tuple[NDArray[np.int64], NDArray[np.intp], NDArray[np.intp]]:
    """The hits that have a neighbour, and each agreeing pair of those, both ways round.

    Sorting by band of pitch, then by the moment of the original that falls on the window's centre,
    brings agreeing hits together. Those near the edge of a band are entered in the next as well.
    """
    position = (hits.cents + (MAX_SHIFT_CENTS // BAND_CENTS + 1.5) * BAND_CENTS) / BAND_CENTS
    band = position.astype(np.int32)
    key = ((band << 26) + centre_tick).astype(np.int64) << 32 | np.arange(len(band))
    straddling = key[position - np.floor(position) > 1 - AGREE_CENTS / BAND_CENTS / 2]
    key = np.concatenate([key, straddling + (1 << 58)])
    key.sort()
    near = np.diff(key) < (AGREE_TICKS + 0.5) * 2**32
    crowded = np.zeros(len(key), bool)
    crowded[1:] = near
    crowded[:-1] |= near
    key = key[crowded]
    hit, moment = key & 0xFFFFFFFF, (key >> 32).astype(np.int32)
    cents, log2_speed = hits.cents.take(hit), hits.log2_speed.take(hit)

    early, late = [], []
    moment = np.append(moment, np.full(MOST_NEIGHBOURS, np.iinfo(np.int32).max, np.int32))
    active = np.arange(len(hit))
    for lag in range(1, MOST_NEIGHBOURS + 1):
        active = active[moment[lag:].take(active) <= moment.take(active) + AGREE_TICKS]
        agree = np.abs(cents[lag:].take(active) - cents.take(active)) <= AGREE_CENTS
        agree &= np.abs(log2_speed[lag:].take(active) - log2_speed.take(active)) <= AGREE_LOG2_SPEED
        early.append(active[agree])
        late.append(early[-1] + lag)
    return hit, np.concatenate(early + late), np.concatenate(late + early)
