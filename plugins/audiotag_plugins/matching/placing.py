"""From the alignments of one original to its excerpts, and every place where each is played."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from audiotag.plugin import FloatArray, Placement
from audiotag_plugins.matching.alignments import Alignments
from audiotag_plugins.matching.catalogue import Catalogue
from audiotag_plugins.matching.evidence import Focus, weigh
from audiotag_plugins.matching.loops import heard_again
from audiotag_plugins.matching.peaks import to_hz
from audiotag_plugins.matching.query_map import QueryMap
from audiotag_plugins.matching.search import SHARP, View

SAME_CENTS, SAME_LOG_SPEED = 15, 0.02
REPEAT_SCORE = 16.0  # enough for a further pass, once the excerpt, pitch and speed are known
REPEAT_SHARE = 0.2  # of the best pass: music resembles itself, so less than this is no repeat
LONGEST_REPEATED_S = 2 * SHARP.reach_s
SLIDE_STEP_S = 0.025
SLIDING = Focus(reach_s=0.75, error_s=0.016, error_cents=2.0)
EARLIEST_S = -0.3  # a pass that began before the query did is left out


@dataclass(frozen=True)
class Sighting:
    """One alignment, and the view of the query in which it was found."""

    shard: int
    alignment: Alignments
    view: View

    @property
    def original(self) -> int:
        return int(self.alignment.original[0])

    @property
    def score(self) -> float:
        return float(self.alignment.score[0])


@dataclass
class _Excerpt:
    start_s: float  # on the catalogue's time axis
    end_s: float
    cents: float
    speed: float
    passes_s: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, one: Alignments) -> _Excerpt:
        start_s, end_s = one.original_s + one.start_s, one.original_s + one.end_s
        return cls(start_s.item(), end_s.item(), one.cents.item(), one.speed.item())

    @property
    def pass_s(self) -> float:
        return (self.end_s - self.start_s) / self.speed

    def resembles(self, other: _Excerpt) -> bool:
        shared_s = min(self.end_s, other.end_s) - max(self.start_s, other.start_s)
        return bool(
            shared_s > 0.5 * (other.end_s - other.start_s)
            and abs(self.cents - other.cents) < SAME_CENTS
            and abs(np.log(self.speed / other.speed)) < SAME_LOG_SPEED
        )

    def covered(self, start_s: float, length_s: float) -> float:
        """The part of this stretch of the query that the passes fill."""
        starts_s = np.array(self.passes_s)
        shared_s = np.minimum(starts_s + self.pass_s, start_s + length_s) - np.maximum(starts_s, start_s)
        return float(np.maximum(shared_s, 0).sum() / length_s)

    def add(self, starts_s: Sequence[float]) -> None:
        """Take these passes in turn, except where another is already playing."""
        for start_s in starts_s:
            if start_s > EARLIEST_S and self.covered(start_s, self.pass_s) < 0.3:
                self.passes_s.append(start_s)


def place(
    catalogue: Catalogue, audio: FloatArray, whole: QueryMap, sightings: Sequence[Sighting], threshold: float
) -> tuple[Placement, ...]:
    """`sightings` are of one original, best first. Under `threshold`, only the best pass is given."""
    best = sightings[0]
    excerpts: list[_Excerpt] = []
    if best.score >= threshold:
        for sighting in sightings:
            if sighting.score >= REPEAT_SCORE:
                _admit(catalogue, audio, whole, sighting, excerpts, may_be_new=sighting.score >= threshold)
    if not excerpts:
        excerpts = [_Excerpt.of(best.alignment)]
        start_s = _query_time_s(best.alignment, excerpts[0].start_s)
        loop = best.view.loop
        excerpts[0].passes_s = [loop.starts_s[0] + start_s % loop.period_s if loop else start_s]
    zero_s = catalogue.starts_s[best.original].item()
    return tuple(
        Placement(
            original_start_s=max(excerpt.start_s - zero_s, 0.0),
            length_s=excerpt.end_s - excerpt.start_s,
            semitones=excerpt.cents / 100,
            speed=excerpt.speed,
            query_starts_s=tuple(max(float(start_s), 0.0) for start_s in sorted(excerpt.passes_s)),
        )
        for excerpt in excerpts
    )


def _admit(
    catalogue: Catalogue,
    audio: FloatArray,
    whole: QueryMap,
    sighting: Sighting,
    excerpts: list[_Excerpt],
    *,
    may_be_new: bool,
) -> None:
    """Add a sighting's passes to the excerpt that it resembles, or make it a new excerpt."""
    one, looped = sighting.alignment, sighting.view.loop is not None
    seen = _Excerpt.of(one)
    known = next((excerpt for excerpt in excerpts if excerpt.resembles(seen)), None)
    if known is None and not may_be_new:
        return
    starts_s = [_query_time_s(one, seen.start_s)]
    if looped:
        starts_s = _passes_of_loop(catalogue, audio, sighting, starts_s[0])
    if known:
        if looped:  # sliding has found those that show in the mix
            known.add([start_s + (known.start_s - seen.start_s) / seen.speed for start_s in starts_s])
        return

    def unexplained(times_s: Sequence[float]) -> list[float]:
        return [t for t in times_s if sum(excerpt.covered(t, seen.pass_s) for excerpt in excerpts) < 0.5]

    if len(unexplained(starts_s)) <= len(starts_s) / 2:
        return
    if not looped:
        seen.start_s, starts_s[0] = _follow(catalogue, whole, one, -1)
        seen.end_s, _ = _follow(catalogue, whole, one, +1)
    if seen.end_s - seen.start_s < LONGEST_REPEATED_S:
        starts_s = _slide(catalogue, whole, one, seen) + starts_s
    seen.add(unexplained(starts_s))
    if seen.passes_s:
        excerpts.append(seen)


def _query_time_s(one: Alignments, original_s: float) -> float:
    return float((one.query_s + (original_s - one.original_s) / one.speed).item())


def _moved(found: Alignments, by_s: FloatArray | float) -> Alignments:
    """The same alignments, anchored `by_s` later in the original."""
    return replace(found, original_s=found.original_s + by_s, query_s=found.query_s + by_s / found.speed)


def _follow(catalogue: Catalogue, whole: QueryMap, one: Alignments, direction: int) -> tuple[float, float]:
    """Walk along a match to its last moment that way. -> that time in the original, and in the query."""

    def edge_s(found: Alignments) -> float:
        return float((found.original_s + (found.end_s if direction > 0 else found.start_s)).item())

    while True:
        ahead = _moved(one, edge_s(one) - one.original_s.item())
        ahead = weigh(catalogue, whole, ahead, SHARP)
        seen = _Excerpt.of(ahead)
        if direction * (edge_s(ahead) - edge_s(one)) < 0.3 or not seen.start_s <= edge_s(one) <= seen.end_s:
            return edge_s(one), _query_time_s(one, edge_s(one))
        one = ahead


def _slide(catalogue: Catalogue, whole: QueryMap, one: Alignments, excerpt: _Excerpt) -> list[float]:
    """Where in the query the excerpt starts, by trying it everywhere. The clearest come first."""
    half_s = (excerpt.end_s - excerpt.start_s) / 2
    query_s = np.arange(0, whole.duration_s, SLIDE_STEP_S)
    found = replace(one[np.zeros(len(query_s), np.intp)], query_s=query_s)
    found = weigh(catalogue, whole, found, replace(SLIDING, reach_s=min(SLIDING.reach_s, half_s)))
    count = int(8 * whole.duration_s / excerpt.pass_s) + 8
    found = found.best(count, count)
    for focus in (replace(SLIDING, reach_s=half_s), replace(SHARP, reach_s=half_s)):
        found = _moved(found, excerpt.start_s + half_s - found.original_s)
        found = replace(
            found, cents=np.full(len(found), excerpt.cents), speed=np.full(len(found), excerpt.speed)
        )
        found = weigh(catalogue, whole, found, focus)
    found = found.best(count, count)
    found = found[found.score >= max(REPEAT_SCORE, REPEAT_SHARE * found.score.max(initial=0))]
    return list(_moved(found, excerpt.start_s - found.original_s).query_s)


def _passes_of_loop(
    catalogue: Catalogue, audio: FloatArray, sighting: Sighting, start_s: float
) -> list[float]:
    """The turns of the loop that hold the sample itself, and not just the drums that go with it."""
    one, view = sighting.alignment, sighting.view
    assert view.loop
    _, peaks = catalogue.peaks_near(one.original, one.original_s, SHARP.reach_s)
    peaks = peaks[(peaks.time_s >= one.start_s) & (peaks.time_s <= one.end_s)]
    time_s = (one.query_s + peaks.time_s / one.speed).astype(np.float32)
    cents = (peaks.cents + one.cents).astype(np.float32)
    nearest = view.map.nearest(time_s, cents)
    miss = np.hypot((view.map.time_s[nearest] - time_s) / 0.009, (view.map.cents[nearest] - cents) / 3)
    closest = np.argsort(miss)[: min(40, max(len(miss) // 5, 1))]
    return heard_again(audio, view.loop, start_s, time_s[closest], to_hz(cents[closest]))
