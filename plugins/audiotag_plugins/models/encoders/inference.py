"""Variational inference for Gaussian topics, under either prior on proportions.

A corpus larger than one batch is fitted by stochastic variational inference (Hoffman, Blei, Wang and
Paisley, 2013), at a cost in time and memory that does not depend on its size. One that fits in a batch
is fitted by coordinate ascent, under which the bound never falls.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from audiotag.plugin import FloatArray, IntArray
from audiotag_plugins.models.encoders import normal_wishart as nw
from audiotag_plugins.models.encoders.assignment import Assignment, assign
from audiotag_plugins.models.encoders.merging import Merger
from audiotag_plugins.models.encoders.proportions import Dirichlet, StickBreaking
from audiotag_plugins.models.encoders.sampling import (
    Batch,
    draw,
    find_centres,
    nearest,
    require_frames,
    standardisation,
)

FRAMES_PER_VISIT = 128
"""A step looks at this many frames of a track. Neighbouring frames are alike, so more tracks teach more."""
WORK_FRAMES = 500_000
MIN_STEPS, MAX_STEPS = 8, 60
"""By default, there are as many steps as it takes to see WORK_FRAMES, within these limits."""
RATE = 0.5
SETTLING_SHARE = 0.25
"""The last steps are averaged, to remove the noise of sampling."""
MERGE_EVERY = 4
CONVERGED_NATS_PER_FRAME = 1e-5

KMEANS_FRAMES, KMEANS_ROUNDS = 8192, 10
SPARE_TOPICS = 10
STEPS_PER_START_STEP = 10
DISTINCT_FRAMES_PER_COLUMN = 4
MIN_VARIANCE = 1e-4
"""Relative to the corpus. Keeps covariances invertible when columns are constant or repeat each other."""


@dataclass(frozen=True)
class Whitening:
    """Maps frames to zero mean and unit covariance, where float32 is precise enough for quadratic forms."""

    centre: FloatArray
    matrix: FloatArray

    def extended(self, frames: FloatArray) -> FloatArray:
        return nw.extend(np.asarray((frames - self.centre) @ self.matrix, np.float32))


@dataclass(frozen=True)
class Model:
    """The corpus-wide part of the posterior."""

    whitening: Whitening
    topic_prior: nw.NormalWishart
    topics: nw.Topics
    proportions: Dirichlet

    @cached_property
    def packed(self) -> FloatArray:
        return nw.pack(self.topics.forms)

    def gaussians(self) -> tuple[FloatArray, FloatArray]:
        """Each topic's mean, and the inverse of its expected precision, in the units of the frames."""
        total = self.topics.moments + self.topic_prior.moments
        means = total[:, 0, 1:] / total[:, 0, :1]
        scatters = total[:, 1:, 1:] - total[:, 1:, :1] * means[:, None, :]
        covariances = scatters / (self.topics.moments[:, :1, :1] + self.topic_prior.degrees)
        back = np.linalg.inv(self.whitening.matrix)
        return means @ back + self.whitening.centre, back.T @ covariances @ back

    def assign(self, extended: FloatArray, lengths: IntArray, counts: FloatArray | None = None) -> Assignment:
        return assign(extended, lengths, self.packed, self.proportions.pseudocounts, counts)

    def bound(self, assignment: Assignment) -> float:
        """The lower bound on the log evidence of the assigned frames, once whitened."""
        topics = float(self.topics.bounds(assignment.moments).sum())
        return topics + assignment.entropy + self.proportions.bound(assignment.counts, scale=1)

    def updated(self, assignment: Assignment, *, scale: float, rate: float) -> Model:
        """After a natural-gradient step of size `rate`, with each assigned track standing for `scale`."""
        moments = (1 - rate) * self.topics.moments + rate * scale * assignment.moments
        proportions = self.proportions.updated(assignment.counts, scale=scale, rate=rate)
        return replace(self, topics=self.topic_prior.posterior(moments), proportions=proportions)

    def merged(self, assignment: Assignment, *, scale: float, down_to: int = 0) -> tuple[Model, Assignment]:
        """With `down_to` topics, if given. Otherwise an HDP drops those it does not need, and LDA none."""
        if not (down_to or isinstance(self.proportions, StickBreaking)):
            return self, assignment
        merger = Merger(self.topic_prior, self.topics, self.proportions, assignment, scale)
        if down_to:
            merger.join_down_to(down_to)
        else:
            merger.join_while_better()
        topics, proportions, assignment = merger.result()
        return replace(self, topics=topics, proportions=proportions), assignment


def fit_steps(
    tracks: Sequence[FloatArray],
    proportions: Dirichlet,
    rng: np.random.Generator,
    *,
    steps: int | None,
    n_frames: int,
) -> Iterator[tuple[Model, float | None]]:
    """Yields the model after each step on `n_frames` frames, with its bound if those are the whole corpus."""
    batch = draw(tracks, rng, n_frames=n_frames, per_track=FRAMES_PER_VISIT)
    steps = steps or min(max(WORK_FRAMES // len(batch.frames), MIN_STEPS), MAX_STEPS)
    model = _start(batch, proportions, rng, steps=1 + steps // STEPS_PER_START_STEP)
    if batch.scale == 1:
        yield from _ascend(model, batch, steps)
        return
    n_exploring = steps - int(steps * SETTLING_SHARE)
    for step in range(1, steps + 1):
        batch = draw(tracks, rng, n_frames=n_frames, per_track=FRAMES_PER_VISIT)
        assignment = model.assign(model.whitening.extended(batch.frames), batch.lengths)
        if step % MERGE_EVERY == 0:
            model, assignment = model.merged(assignment, scale=batch.scale)
        rate = 1 / (1 / RATE + max(step - n_exploring, 0))
        model = model.updated(assignment, scale=batch.scale, rate=rate)
        yield model, None


def _ascend(model: Model, batch: Batch, steps: int) -> Iterator[tuple[Model, float]]:
    extended = model.whitening.extended(batch.frames)
    bound, counts = -np.inf, None
    for _ in range(steps):
        # A fresh start lets a track take up topics that it had dropped. Carrying on cannot lose ground.
        assignment = model.assign(extended, batch.lengths)
        if model.bound(assignment) < bound:
            assignment = model.assign(extended, batch.lengths, counts)
        model, assignment = model.merged(assignment, scale=1)
        model = model.updated(assignment, scale=1, rate=1)
        previous, bound, counts = bound, model.bound(assignment), assignment.counts
        yield model, bound
        if bound - previous < CONVERGED_NATS_PER_FRAME * len(extended):
            return


def _start(batch: Batch, proportions: Dirichlet, rng: np.random.Generator, *, steps: int) -> Model:
    """Refines more k-means clusters than are wanted, then merges the surplus away.

    With none to spare, one topic is often left straddling two groups of frames while two others share one.
    """
    n_topics = len(proportions.tables)
    require_frames(batch, n_topics, option="topics")
    n_clusters = min(n_topics + SPARE_TOPICS, len(batch.frames))
    model = _from_clusters(batch, replace(proportions, tables=np.resize(proportions.tables, n_clusters)), rng)
    extended = model.whitening.extended(batch.frames)
    for _ in range(steps):
        assignment = model.assign(extended, batch.lengths)
        model = model.updated(assignment, scale=1, rate=1)
    model, assignment = model.merged(assignment, scale=1, down_to=n_topics)
    return model.updated(assignment, scale=batch.scale, rate=1)


def _from_clusters(batch: Batch, proportions: Dirichlet, rng: np.random.Generator) -> Model:
    """Topics from k-means. The spread within its clusters sets the prior on covariances."""
    n_topics = len(proportions.tables)
    centre, spread = standardisation(batch.frames)
    standard = (batch.frames - centre) / spread
    sample = standard[:: max(len(standard) // KMEANS_FRAMES, 1)]
    centres = find_centres(sample, rng, n_clusters=n_topics, init="k-means++", rounds=KMEANS_ROUNDS)
    labels = nearest(standard, centres)
    decorrelate = np.linalg.inv(np.linalg.cholesky(_covariance(standard))).T
    whitening = Whitening(centre, (decorrelate / spread[:, None]).astype(np.float32))
    prior = nw.NormalWishart(
        _covariance((standard - centres[labels]) @ decorrelate), _shortfall(batch, n_topics)
    )
    members = (labels == np.arange(n_topics)[:, None]).astype(np.float32)
    moments = nw.weighted_moments(whitening.extended(batch.frames), members)
    return Model(whitening, prior, prior.posterior(moments), proportions)


def _shortfall(batch: Batch, n_topics: int) -> float:
    """The weight, in frames of the corpus, with which the prior makes up for too few distinct frames.

    A slow feature has few, and holding them adds none. Left alone, each topic would shrink onto its own
    frames, and all unseen tracks would fall to the broadest.
    """
    n_frames, size = batch.frames.shape
    n_distinct = float(np.median([len(np.unique(column)) for column in batch.frames.T]))
    missing = max(DISTINCT_FRAMES_PER_COLUMN * size - n_distinct / n_topics, 0)
    return float(missing * n_frames / n_distinct * batch.scale)


def _covariance(centred: FloatArray) -> FloatArray:
    precise = centred.astype(np.float64)
    return precise.T @ precise / len(precise) + MIN_VARIANCE * np.eye(precise.shape[1])
