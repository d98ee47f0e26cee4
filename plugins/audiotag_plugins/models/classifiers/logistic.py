"""Logistic regression after Bergstra, Mandel and Eck (2010): small gradient steps, stopped early.

One softmax learns single labels and tag frequencies; tag presence gets an independent model for each tag.
Rows are read a minibatch at a time, so they may stay on disk.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from audiotag.dsp import probability
from audiotag.dsp.summary import mean_by_track
from audiotag.plugin import Classifier, Fit, FloatArray, IntArray, State, TrainingSet
from audiotag_plugins.models.classifiers.scaling import Scaling, chunks, fit_scaling

STEPS_PER_ROUND = 25
"""The held-out tracks are scored after each round."""
MIN_BATCH_ROWS, MAX_BATCH_ROWS = 64, 1024
MOMENTUM, SQUARE_DECAY = 0.9, 0.99
PATIENCE_ROUNDS = 8
MIN_GAIN_NATS = 2e-3
"""Training ends when the last `PATIENCE_ROUNDS` have cut the held-out loss by less than this."""
MAX_REFIT_TRACKS = 5_000
"""Beyond this, a few more tracks are not worth the second run."""


@dataclass(frozen=True)
class Logistic(Classifier):
    """Its state is "weights" (n_inputs, n_labels) and "bias" (n_labels,), with the scaling folded in."""

    rate: float = 0.02
    """The step size, before it is divided by the root of the number of inputs."""
    rounds: int = 400
    """The most rounds of 25 steps."""
    refit: bool = True
    """Train once more, for as long as was best, with the held-out tracks added. The paper does not."""

    def __post_init__(self) -> None:
        if self.rate <= 0 or self.rounds < 1:
            raise ValueError("rate and rounds must be above 0")

    def fit(self, data: TrainingSet, rng: np.random.Generator) -> Fit:
        with _thread_pools().limit(limits=1, user_api="blas"):  # threads only slow minibatches down
            return self._fit(data, rng)

    def _fit(self, data: TrainingSet, rng: np.random.Generator) -> Fit:
        row_held_out = data.held_out[data.track_of_row]
        fitting, held_out = np.flatnonzero(~row_held_out), np.flatnonzero(row_held_out)
        scaling = fit_scaling(data.rows, fitting)
        # A linear model's vote over a track's rows is its score for their mean.
        centres = scaling.apply(mean_by_track(data.rows[held_out], data.track_of_row[held_out]))
        best, best_round = self._stop_early(self._descend(data, fitting, scaling, rng), data, centres)
        state = scaling.fold(best[:-1], best[-1])
        scores = np.concatenate([self.score(state, data.rows[part]) for part in chunks(data.rows, held_out)])
        if self.refit and data.final and len(data.targets) <= MAX_REFIT_TRACKS:
            best = next(
                islice(self._descend(data, np.arange(len(data.rows)), scaling, rng), best_round, None)
            )
            state = scaling.fold(best[:-1], best[-1])
        return Fit(state, scores)

    def score(self, state: State, rows: FloatArray) -> FloatArray:
        scores: FloatArray = rows @ state["weights"] + state["bias"]
        return scores

    def _stop_early(
        self, descent: Iterator[FloatArray], data: TrainingSet, centres: FloatArray
    ) -> tuple[FloatArray, int]:
        """-> the model with the least loss on the held-out tracks' `centres`, and its round."""
        targets = data.targets[data.held_out]
        least_losses: list[float] = []
        for number, model in enumerate(islice(descent, self.rounds)):
            predicted = probability.from_scores(centres @ model[:-1] + model[-1], data.kind)
            loss = probability.cross_entropy(predicted, targets, data.kind)
            if not least_losses or loss < least_losses[-1]:
                best = model, number
            least_losses.append(min([loss, *least_losses[-1:]]))
            if (
                number >= PATIENCE_ROUNDS
                and least_losses[-1 - PATIENCE_ROUNDS] - least_losses[-1] < MIN_GAIN_NATS
            ):
                break
        return best

    def _descend(
        self, data: TrainingSet, chosen: IntArray, scaling: Scaling, rng: np.random.Generator
    ) -> Iterator[FloatArray]:
        """Adam on `rows[chosen]`. Yields each round's mean model: (n_inputs + 1, n_labels), the bias last."""
        n_inputs = data.rows.shape[1]
        model = np.zeros((n_inputs + 1, data.targets.shape[1]), np.float32)
        targets = data.targets[np.unique(data.track_of_row[chosen])]
        prior = (targets.sum(axis=0) + 0.5) / (len(targets) + 1)
        model[-1] = probability.log_odds(prior) if data.kind == "presence" else np.log(prior)
        gradient, velocity, square = np.zeros((3, *model.shape), np.float32)
        batches = _batches(chosen, int(np.clip(len(data.rows) // 32, MIN_BATCH_ROWS, MAX_BATCH_ROWS)), rng)
        step = 0
        while True:
            total = np.zeros_like(model)
            for batch in islice(batches, STEPS_PER_ROUND):
                step += 1
                rows = scaling.apply(data.rows[batch])
                error = probability.from_scores(rows @ model[:-1] + model[-1], data.kind)
                error -= data.targets[data.track_of_row[batch]]
                gradient[:-1], gradient[-1] = rows.T @ error, error.sum(axis=0)
                velocity += (1 - MOMENTUM) * (gradient - velocity)
                square += (1 - SQUARE_DECAY) * (np.square(gradient) - square)
                size = self.rate * ((1 - SQUARE_DECAY**step) / n_inputs) ** 0.5
                model -= size * velocity / (np.sqrt(square) + 1e-3)
                total += model
            yield total / STEPS_PER_ROUND


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _batches(chosen: IntArray, size: int, rng: np.random.Generator) -> Iterator[IntArray]:
    while True:
        yield from np.array_split(rng.permutation(chosen), max(1, len(chosen) // size))
