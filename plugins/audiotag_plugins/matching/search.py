"""Search one view of a query (a section as it is, or an averaged loop) in the catalogues."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from audiotag_plugins.matching.alignments import Alignments, Doubles
from audiotag_plugins.matching.candidates import make_probes, propose
from audiotag_plugins.matching.catalogue import Catalogue
from audiotag_plugins.matching.evidence import Focus, glance, weigh
from audiotag_plugins.matching.loops import Loop
from audiotag_plugins.matching.peaks import HOP_S, RATE_HZ, Peaks, Spectrogram, analyse
from audiotag_plugins.matching.query_map import QUERY_RANKS, QueryMap
from audiotag_plugins.matching.triplets import make_triplets

REACH_S = 0.55
NEAR_TURNTABLE = 0.04
TURNTABLE_VOTES, TURNTABLE_NEPERS = 1.5, 3.0
SHARP = Focus(reach_s=10.0, error_s=0.008, error_cents=1.5)
PASSES = (
    # Focus, the share of the candidates that it gets, and the most from one original.
    (Focus(reach_s=1.0, error_s=0.020, error_cents=4.0), 1.0, 200),
    (Focus(reach_s=2.0, error_s=0.012, error_cents=2.0), 0.1, 30),
    (Focus(reach_s=4.0, error_s=0.008, error_cents=1.5), 0.02, 12),
    (replace(SHARP, discounts_rhythm=True), 0.008, 8),
)


@dataclass(frozen=True)
class Effort:
    """How much to spend on one view. The index is sparse, so the query must be dense."""

    ranks: int
    partners: int
    probes: int
    hits: int
    glances: int
    candidates: int

    def times(self, factor: float) -> Effort:
        counts = (self.probes, self.hits, self.glances, self.candidates)
        return Effort(self.ranks, self.partners, *(round(factor * count) for count in counts))


@dataclass(frozen=True)
class View:
    map: QueryMap
    span_s: tuple[float, float]  # the part that makes triplets
    loop: Loop | None = None


def loop_view(loop: Loop) -> View:
    """Three periods in a row, since the sample may begin anywhere in the middle one."""
    period_s, margin_s = loop.period_s, REACH_S
    once = analyse(np.pad(loop.audio, round(margin_s * RATE_HZ), "wrap"), ranks=QUERY_RANKS)
    rows = once.peaks.to_rows() - [margin_s, 0, 0]
    rows = rows[(rows[:, 0] >= 0) & (rows[:, 0] < period_s)]
    peaks = Peaks.from_rows(np.concatenate([rows + np.array([turn * period_s, 0, 0]) for turn in range(3)]))
    frames = np.rint((np.arange(0, 3 * period_s, HOP_S) % period_s + margin_s) / HOP_S).astype(np.intp)
    return View(QueryMap(Spectrogram(peaks, once.salience[frames]), period_s), (period_s, 2 * period_s), loop)


def search_view(catalogues: Sequence[Catalogue], view: View, effort: Effort) -> list[Alignments]:
    """The best alignments in each catalogue, which gets effort in proportion to its size."""
    start_s, end_s = view.span_s
    near = slice(*np.searchsorted(view.map.peaks.time_s, [start_s - REACH_S, end_s + REACH_S]))
    peaks = view.map.peaks[near].best(effort.ranks)
    triplets = make_triplets(peaks, partners=effort.partners, reach_s=REACH_S, span_s=view.span_s)
    probes = make_probes(triplets, effort.probes)
    postings = sum(len(catalogue.codes) for catalogue in catalogues)
    results = []
    for catalogue in catalogues:
        share = effort.times(max(len(catalogue.codes) / max(postings, 1), 0.05))
        cyclic = view.loop is not None
        found = propose(catalogue, probes, view.span_s, cyclic=cyclic, hits=share.hits, count=share.glances)
        found = replace(found, score=found.score + glance(catalogue, view.map, found))
        found = _with_turntable_speeds(found, share.candidates)
        for focus, part, per_original in PASSES:
            found = found.best(max(round(part * share.candidates), 2 * per_original), per_original)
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
    drift_s = np.log(found.speed / found.turntable_speed) * (found.end_s - found.start_s)
    agrees = np.exp(-0.5 * (drift_s / SHARP.error_s) ** 2)
    return np.asarray(TURNTABLE_NEPERS * agrees * (found.score > TURNTABLE_NEPERS))
