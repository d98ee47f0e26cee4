"""The `align` retriever: runs the stages over each section of a query, and decides."""

import math
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from audiotag.plugin import Arrays, Candidate, FloatArray, Retriever, Shard
from audiotag_plugins.matching import catalogue
from audiotag_plugins.matching.catalogue import Catalogue
from audiotag_plugins.matching.loops import find_loops
from audiotag_plugins.matching.peaks import RATE_HZ, Peaks, analyse
from audiotag_plugins.matching.placing import Sighting, place
from audiotag_plugins.matching.query_map import QUERY_RANKS, QueryMap
from audiotag_plugins.matching.search import Effort, View, loop_view, search_view

SECTION_S = 30.0
SHARD_S = 80 * 3600  # the time axis holds 93 hours; the rest allows for rounding up to blocks
PLAIN = Effort(ranks=17, partners=19, probes=600_000, hits=1_400_000, glances=36_000, candidates=2000)
LOOPS = (
    Effort(ranks=28, partners=34, probes=450_000, hits=1_500_000, glances=45_000, candidates=2000),
    Effort(ranks=18, partners=22, probes=150_000, hits=500_000, glances=12_000, candidates=1000),
)
CHANCE_SCORE = 30.0
"""Chance seldom reaches this in one section. Originals above it may be samples, however many they are."""
CHANCE_SCALE = 7.0
"""A chance score that is higher by this much is at least e times as rare."""
RUNNERS_UP = 5
LEAD = 2.0
"""The best chance score seldom exceeds this many times the mean of the runners-up."""


def chance_excess(scores: Sequence[float], n_sections: int) -> float:
    """How much further than CHANCE_SCORE chance may reach, given each original's score for one query.

    Each section is one more draw. Drum machines and plain synthesised notes resemble many originals at once,
    which the runners-up show.
    """
    runners_up = sorted(score for score in scores if score < CHANCE_SCORE)[-RUNNERS_UP:]
    return max(CHANCE_SCALE * math.log(n_sections), LEAD * sum(runners_up) / RUNNERS_UP - CHANCE_SCORE)


@dataclass(frozen=True)
class Align(Retriever):
    threshold: float = CHANCE_SCORE
    """The score from which a match is confident. It rises for a query that is long or resembles many."""
    effort: float = 1.0
    """Scales how many keys, hits and candidates are tried. More finds fainter samples, more slowly."""

    def __post_init__(self) -> None:
        if not self.threshold > 0:
            raise ValueError("threshold must be above 0")
        if not 0.1 <= self.effort <= 20:
            raise ValueError("effort must be between 0.1 and 20")

    @property
    def default_features(self) -> Sequence[str]:
        return ("peaks",)

    @property
    def describes_by(self) -> Literal["frames"]:
        return "frames"

    @property
    def query_rate_hz(self) -> int:
        return RATE_HZ

    @property
    def decides(self) -> bool:
        return True

    def load(self, description: FloatArray) -> float:
        return (float(description[:, 0].max(initial=0)) + 1) / SHARD_S

    def pack(self, descriptions: Sequence[FloatArray]) -> Arrays:
        return catalogue.build(Peaks.from_rows(rows) for rows in descriptions)

    def unpack(self, arrays: Arrays, position: int) -> FloatArray:
        return Catalogue(arrays).peaks_of(position).to_rows()

    def search(
        self, shards: Sequence[Shard], query: FloatArray, top: int, threads: int = 1
    ) -> list[Candidate]:
        audio = np.asarray(query, np.float32)
        catalogues = [Catalogue(shard.arrays, shard.wanted) for shard in shards]
        duration_s = len(audio) / RATE_HZ
        edges_s = np.linspace(0, duration_s, max(round(duration_s / SECTION_S), 1) + 1).tolist()
        sightings: dict[tuple[int, int], list[Sighting]] = defaultdict(list)
        with ThreadPoolExecutor(threads) as pool:
            in_loops = [pool.submit(self._in_loops, catalogues, audio, span) for span in pairwise(edges_s)]
            whole = QueryMap(analyse(audio, ranks=QUERY_RANKS))
            views = [View(whole, span_s) for span_s in pairwise(edges_s)]
            in_mix = [pool.submit(self._in_view, catalogues, view, PLAIN) for view in views]
            for job in in_mix + in_loops:
                for sighting in job.result():
                    sightings[sighting.shard, sighting.original].append(sighting)

        ranked = sorted(
            (sorted(seen, key=_weakness) for seen in sightings.values()), key=lambda s: -s[0].score
        )
        threshold = self.threshold + chance_excess([seen[0].score for seen in ranked], len(views))
        candidates = []
        for rank, seen in enumerate(ranked):
            best, confident = seen[0], seen[0].score >= threshold
            if rank < top or confident:
                placements = place(catalogues[best.shard], audio, whole, seen, threshold)
                candidates.append(Candidate(best.shard, best.original, best.score, confident, placements))
        return candidates

    def _in_loops(
        self, catalogues: Sequence[Catalogue], audio: FloatArray, span_s: tuple[float, float]
    ) -> list[Sighting]:
        loops = find_loops(audio, span_s, len(LOOPS))
        views = zip(map(loop_view, loops), LOOPS, strict=False)
        return [sighting for view, effort in views for sighting in self._in_view(catalogues, view, effort)]

    def _in_view(self, catalogues: Sequence[Catalogue], view: View, effort: Effort) -> list[Sighting]:
        results = search_view(catalogues, view, effort.times(self.effort))
        return [
            Sighting(shard, found[[index]], view)
            for shard, found in enumerate(results)
            for index in np.flatnonzero(found.score > 0).tolist()
        ]


def _weakness(sighting: Sighting) -> float:
    return -sighting.score
