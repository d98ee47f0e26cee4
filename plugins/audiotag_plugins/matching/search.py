"""Search one view of a query (a section as it is, or an averaged loop) in the catalogues."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from audiotag_plugins.matching.alignments import Alignments, Doubles
from audiotag_plugins.matching.candidates import make_probes, propose
from audiotag_plugins.matching.catalogue import Catalogue
from audiotag_plugins.matching.evidence import QUERY_RANKS, Focus, QueryMap, weigh
from audiotag_plugins.matching.loops import Loop
from audiotag_plugins.matching.peaks import RATE_HZ, Peaks, find_peaks
from audiotag_plugins.matching.triplets import make_triplets

REACH_S = 0.55
NEAR_TURNTABLE = 0.04
TURNTABLE_VOTES = 0.5
SHARP = Focus(reach_s=10.0, error_s=0.009, error_cents=1.5)
PASSES = (
    # Focus, the share of the candidates that it gets, and the most from one original.
    (Focus(reach_s=1.0, error_s=0.020, error_cents=4.0), 1.0, 200),
    (Focus(reach_s=2.0, error_s=0.013, error_cents=2.0), 0.1, 30),
    (Focus(reach_s=4.0, error_s=0.009, error_cents=1.5), 0.02, 12),
    (SHARP, 0.008, 8),
)


@dataclass(frozen=True)
class Effort:
    """How much to spend on one view. The index is sparse, so the query must be dense."""

    ranks: int
    partners: int
    probes: int
    hits: int
    candidates: int

    def times(self, factor: float) -> Effort:
        probes, hits, candidates = (round(factor * n) for n in (self.probes, self.hits, self.candidates))
        return replace(self, probes=probes, hits=hits, candidates=candidates)


@dataclass(frozen=True)
class View:
    peaks: Peaks  # those that make triplets
    span_s: tuple[float, float]
    map: QueryMap
    loop: Loop | None = None


def loop_view(loop: Loop) -> View:
    """Three periods in a row, since the sample may begin anywhere in the middle one."""
    margin = min(RATE_HZ, len(loop.audio))
    peaks = find_peaks(np.pad(loop.audio, margin, "wrap"), ranks=QUERY_RANKS)
    peaks = replace(peaks, time_s=peaks.time_s - np.float32(margin / RATE_HZ))
    rows = peaks[(peaks.time_s >= 0) & (peaks.time_s < loop.period_s)].to_rows()
    later = np.array([loop.period_s, 0, 0], np.float32)
    tiled = Peaks.from_rows(np.concatenate([rows + turn * later for turn in range(3)]))
    return View(tiled, (loop.period_s, 2 * loop.period_s), QueryMap(tiled, loop.period_s), loop)


def search_view(catalogues: Sequence[Catalogue], view: View, effort: Effort) -> list[Alignments]:
    """The best alignments in each catalogue, which gets effort in proportion to its size."""
    start_s, end_s = view.span_s
    near = slice(*np.searchsorted(view.peaks.time_s, [start_s - REACH_S, end_s + REACH_S]))
    peaks = view.peaks[near].best(effort.ranks)
    triplets = make_triplets(peaks, partners=effort.partners, reach_s=REACH_S, span_s=view.span_s)
    probes = make_probes(triplets, effort.probes)
    postings = sum(len(catalogue.codes) for catalogue in catalogues)
    results = []
    for catalogue in catalogues:
        share = max(len(catalogue.codes) / max(postings, 1), 0.05)
        hits, candidates = round(share * effort.hits), share * effort.candidates
        found = propose(catalogue, probes, view.span_s, cyclic=view.loop is not None, hits=hits)
        found = _with_turntable_speeds(found, round(candidates))
        for focus, part, per_original in PASSES:
            found = found.best(max(round(part * candidates), 2 * per_original), per_original)
            focus = replace(focus, reach_s=min(focus.reach_s, view.map.period_s))
            found = weigh(catalogue, view.map, found, focus)
            found = replace(found, score=found.score + plausibility(found))
        results.append(found)
    return results


def _with_turntable_speeds(found: Alignments, count: int) -> Alignments:
    """Votes fix the pitch well and the speed poorly; if resampling could explain both, try it."""
    could = np.abs(np.log(found.speed / found.turntable_speed)) < NEAR_TURNTABLE
    score = found.score + TURNTABLE_VOTES * could
    kept = np.argpartition(-score, count)[:count] if count < len(found) else slice(None)
    found = replace(found, score=score)[kept]
    tied = found[could[kept]]
    return Alignments.join([found, replace(tied, speed=tied.turntable_speed)])


def plausibility(found: Alignments) -> Doubles:
    """Nepers in favour of resampling, which chance seldom imitates and samplers mostly do."""
    mismatch = np.log(found.speed / found.turntable_speed) * (found.end_s - found.start_s)
    return np.asarray(3.0 * np.exp(-0.5 * (mismatch / 0.008) ** 2) * (found.score > 3))
