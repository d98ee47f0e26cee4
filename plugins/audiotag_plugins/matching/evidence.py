"""Weigh an alignment: project the original's peaks into the query and see what is there.

The score is modelled on the log likelihood ratio, in nepers, of "this stretch of the original is in the
mix" against "the query's peaks lie there by chance".
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from audiotag.plugin import FloatArray
from audiotag_plugins.matching.alignments import Alignments, Doubles
from audiotag_plugins.matching.catalogue import Catalogue
from audiotag_plugins.matching.peaks import Peaks
from audiotag_plugins.matching.query_map import PEAK_ODDS, QueryMap

GLANCE_S = 0.35
SLOT_S = 0.04
MOST_PER_MOMENT = 6.0  # one chord or drum hit is one coincidence, however many peaks it has
NEIGHBOUR_SHARE = 0.6  # of a slot's evidence, which also counts towards the cap of the slots beside it
BRIEF_S, BRIEF_POWER = 1.3, 0.6  # two records often share a note or two, so briefer runs are discounted
DETUNINGS_CENTS = np.outer([-1, 1], [37, 63, 100, 137, 163, 200, 250, 300]).reshape(-1, 1).astype(np.float32)
USUAL_DETUNED = -0.3  # the mean evidence of a peak at a wrong pitch is mostly below this
LEAST_FITTED_ODDS = 0.3
SPEED_ERROR = 0.02
PEAKS_PER_S = 61
BATCH_PEAKS = 40_000  # keeps the working arrays in the processor's cache


@dataclass(frozen=True)
class Focus:
    """How far around an alignment to look, and how exact it is expected to be."""

    reach_s: float
    error_s: float
    error_cents: float
    discounts_rhythm: bool = False


def glance(catalogue: Catalogue, query: QueryMap, found: Alignments) -> Doubles:
    """A rough score from the peaks within GLANCE_S, far cheaper than `weigh`."""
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
) -> tuple[NDArray[np.intp], Peaks, FloatArray, FloatArray]:
    """The count of each alignment's peaks, those peaks, and their time and pitch in the query."""
    sizes, peaks = catalogue.peaks_near(found.original, found.original_s, reach_s)

    def spread(values: Doubles) -> FloatArray:
        return np.repeat(values.astype(np.float32), sizes)

    time_s = spread(found.query_s) + peaks.time_s * spread(1 / found.speed)
    return sizes, peaks, time_s, peaks.cents + spread(found.cents)


@dataclass(frozen=True)
class _Fit:
    """How each projected peak fits the query, and the best query peak near it."""

    evidence: FloatArray
    odds: FloatArray
    late_s: FloatArray
    sharp_cents: FloatArray
    precision: FloatArray  # of `sharp_cents`


def _fit(query: QueryMap, time_s: FloatArray, cents: FloatArray, focus: Focus) -> _Fit:
    nearest = query.nearest(time_s, cents)
    late_s = query.time_s.take(nearest) - time_s
    sharp_cents = query.cents.take(nearest) - cents
    precision = 1 / (query.error_cents2.take(nearest) + focus.error_cents**2)
    # A Student's t with four degrees of freedom, over time and pitch.
    closeness = 1 / (1 + late_s**2 * (0.25 / focus.error_s**2) + sharp_cents**2 * precision * 0.25)
    odds = closeness**2 * closeness * np.sqrt(precision) * query.rarity.take(nearest)
    odds *= PEAK_ODDS / focus.error_s
    return _Fit(query.log_ratio(time_s, cents) + np.log1p(odds), odds, late_s, sharp_cents, precision)


def _from_rhythm(
    query: QueryMap, time_s: FloatArray, cents: FloatArray, owner: NDArray[np.intp], focus: Focus
) -> Doubles:
    """For each peak, the evidence that the peaks of its alignment get on average just by being on time.

    A sharp attack has peaks at every pitch, so any two records with attacks on an even beat agree at some
    speed. Unlike a sample, they agree as well when one is detuned.
    """
    detuned = _fit(query, time_s, cents + DETUNINGS_CENTS, focus).evidence.mean(axis=0)
    mean = np.bincount(owner, detuned)[owner] / np.bincount(owner)[owner]
    return np.asarray(np.maximum(mean - USUAL_DETUNED, 0))


def _weigh(catalogue: Catalogue, query: QueryMap, found: Alignments, focus: Focus) -> Alignments:
    sizes, peaks, time_s, cents = _project(catalogue, found, focus.reach_s)
    fit = _fit(query, time_s, cents, focus)

    half = int((focus.reach_s + 0.2) / SLOT_S) + 1
    slot = (peaks.time_s / SLOT_S + half).astype(np.intp)
    owner = np.repeat(np.arange(len(found)), sizes)
    cell = slot * len(found) + owner
    score, first, last = _best_run(fit.evidence, cell, 2 * half, len(found))
    start_s, end_s = (first - half) * SLOT_S, (last - half) * SLOT_S
    length_s = (last - first) * SLOT_S

    def in_run(which: NDArray[np.intp]) -> NDArray[np.intp]:
        return which[(slot[which] >= first[owner[which]]) & (slot[which] < last[owner[which]])]

    if focus.discounts_rhythm:
        run = in_run(np.arange(len(slot)))
        rest = fit.evidence[run] - _from_rhythm(query, time_s[run], cents[run], owner[run], focus)
        score, rest_first, rest_last = _best_run(rest, cell[run], 2 * half, len(found))
        length_s = (rest_last - rest_first) * SLOT_S
    length_s = np.maximum(length_s, SLOT_S)
    score *= np.minimum(1, query.period_s * found.speed / length_s)
    score *= np.minimum(1, length_s / BRIEF_S) ** BRIEF_POWER

    kept = in_run(np.flatnonzero(fit.odds > LEAST_FITTED_ODDS))
    weight, kept_owner = (fit.odds[kept] / (1 + fit.odds[kept])) ** 2, owner[kept]

    def total(values: FloatArray | float) -> Doubles:
        return np.bincount(kept_owner, weight * values, len(found)).astype(np.float64)

    # Weighted least squares of lateness on time, about the weighted mean time.
    moment_s, late_s, precision = peaks.time_s[kept], fit.late_s[kept], fit.precision[kept]
    mass = total(1.0) + 1e-9
    centre_s, delay_s = total(moment_s) / mass, total(late_s) / mass
    moment_s = moment_s - centre_s[kept_owner].astype(np.float32)
    drag = total(moment_s * late_s) / (total(moment_s**2) + (focus.error_s / SPEED_ERROR) ** 2)
    return replace(
        found,
        original_s=found.original_s + centre_s,
        query_s=found.query_s + centre_s / found.speed + delay_s,
        speed=1 / (1 / found.speed + drag),
        cents=found.cents + total(precision * fit.sharp_cents[kept]) / (total(precision) + 1e-3),
        score=score,
        start_s=start_s - centre_s,
        end_s=end_s - centre_s,
    )


def _best_run(
    evidence: FloatArray, cell: NDArray[np.intp], slots: int, count: int
) -> tuple[Doubles, NDArray[np.intp], NDArray[np.intp]]:
    """The largest sum over consecutive slots for each of `count` alignments, and its bounds."""
    gain, loss = (
        np.bincount(cell, part, slots * count).astype(np.float32).reshape(slots, count)
        for part in (np.maximum(evidence, 0), np.minimum(evidence, 0))
    )
    crowd = gain.copy()
    crowd[1:] += NEIGHBOUR_SHARE * gain[:-1]
    crowd[:-1] += NEIGHBOUR_SHARE * gain[1:]
    running = np.zeros((slots + 1, count), np.float32)
    credited = gain * (MOST_PER_MOMENT / np.maximum(crowd, MOST_PER_MOMENT))
    np.cumsum(credited + loss, axis=0, out=running[1:])
    rise = running - np.minimum.accumulate(running, axis=0)
    last = rise.argmax(axis=0)
    is_start = (rise == 0) & (np.arange(slots + 1)[:, None] <= last)
    first = slots - is_start[::-1].argmax(axis=0)
    return rise[last, np.arange(count)].astype(np.float64), first, last
