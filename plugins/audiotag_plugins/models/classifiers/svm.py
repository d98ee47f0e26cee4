"""Support vector machines on LIBSVM, with C and gamma chosen on held-out tracks.

Single labels get one machine for each pair of labels, as in Bergstra, Mandel and Eck (2010); tag presence
gets one for each tag. Kernels are computed here by matrix product, which is far faster than LIBSVM's loops.
"""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from audiotag.dsp import probability
from audiotag.dsp.summary import mean_by_track
from audiotag.plugin import Classifier, Fit, FloatArray, IntArray, State, TrainingSet, UsageError
from audiotag_plugins.models.classifiers.scaling import Scaling, fit_scaling

COSTS = {"rbf": (1.0, 4.0, 16.0, 64.0), "linear": (0.25, 1.0, 4.0, 16.0, 64.0)}
MIN_GAMMA, FIRST_GAMMA, MAX_GAMMA = 1 / 16, 0.5, 4.0
SCORE_SCALES = (0.35, 0.5, 0.7, 1.0, 1.4, 2.0)
SEARCH_ROWS = 2_000
"""The search for C and gamma fits on about this many rows, taken evenly from the tracks."""
MAX_ROWS, MAX_MACHINE_ROWS, MAX_MACHINES = 30_000, 10_000, 1_500
KERNEL_ROWS = 512
"""How many rows are scored at once."""
MARGIN_LOG_ODDS = 3.0
"""About what a decision value of 1 is worth. Calibration refines it."""


@dataclass(frozen=True)
class Svm(Classifier):
    """The kernels are `exp(-gamma * mean((x - y)²))` and `mean(x * y)`, on scaled inputs."""

    kernel: Literal["rbf", "linear"] = "rbf"
    c: float | None = None
    gamma: float | None = None
    refit: bool = True
    """Train once more with the held-out tracks added. The paper does not."""

    def __post_init__(self) -> None:
        if any(value is not None and value <= 0 for value in (self.c, self.gamma)):
            raise ValueError("c and gamma must be above 0")
        if self.kernel == "linear" and self.gamma is not None:
            raise ValueError("the linear kernel has no gamma")

    def fit(self, data: TrainingSet, rng: np.random.Generator) -> Fit:
        _check_size(data)
        row_held_out = data.held_out[data.track_of_row]
        fitting, held_out = np.flatnonzero(~row_held_out), np.flatnonzero(row_held_out)
        scaling = fit_scaling(data.rows, fitting)
        gamma, cost = self._search(
            data, fitting[:: max(1, round(len(fitting) / SEARCH_ROWS))], held_out, scaling
        )
        (state,) = _solve(data, fitting, scaling, gamma, [cost])
        scores = self.score(state, data.rows[held_out])
        if self.refit and data.final:
            (state,) = _solve(data, np.arange(len(data.rows)), scaling, gamma, [cost])
        return Fit(state, scores)

    def score(self, state: State, rows: FloatArray) -> FloatArray:
        parts = np.array_split(rows, 1 + len(rows) // KERNEL_ROWS)
        return np.concatenate([_label_scores(_decide(state, part), state["paired_labels"]) for part in parts])

    def _search(
        self, data: TrainingSet, fitting: IntArray, held_out: IntArray, scaling: Scaling
    ) -> tuple[float | None, float]:
        """The gamma and C with the least held-out loss, which is a steadier guide than accuracy."""
        costs = [self.c] if self.c else COSTS[self.kernel]
        fixed_gamma = self.gamma or self.kernel == "linear"
        if self.c and fixed_gamma:
            return self.gamma, self.c

        @functools.cache
        def least_loss(gamma: float | None) -> tuple[float, float]:
            states = _solve(data, fitting, scaling, gamma, costs)
            return min((self._loss(state, data, held_out), state["c"]) for state in states)

        if fixed_gamma:
            return self.gamma, least_loss(self.gamma)[1]
        gamma = FIRST_GAMMA
        for factor in (2, 0.5):
            while MIN_GAMMA <= gamma * factor <= MAX_GAMMA and least_loss(gamma * factor) < least_loss(gamma):
                gamma *= factor
        return gamma, least_loss(gamma)[1]

    def _loss(self, state: State, data: TrainingSet, held_out: IntArray) -> float:
        """The held-out tracks' cross-entropy, at whichever temperature suits this state."""
        votes = mean_by_track(self.score(state, data.rows[held_out]), data.track_of_row[held_out])
        predictions = (probability.from_scores(votes * scale, data.kind) for scale in SCORE_SCALES)
        targets = data.targets[data.held_out]
        return min(probability.cross_entropy(p, targets, data.kind) for p in predictions)


def _check_size(data: TrainingSet) -> None:
    if data.kind == "frequency":
        raise UsageError("svm cannot learn tag frequencies; use --model logistic")
    n_rows, n_labels = len(data.rows), data.targets.shape[1]
    n_machines, machine_rows = n_labels, n_rows
    if data.kind == "label":
        n_machines = n_labels * (n_labels - 1) // 2
        machine_rows = int(np.sort(np.bincount(data.track_of_row) @ data.targets)[-2:].sum())
    for count, limit, what in (
        (n_rows, MAX_ROWS, "rows"),
        (machine_rows, MAX_MACHINE_ROWS, "rows for one machine"),
        (n_machines, MAX_MACHINES, "machines"),
    ):
        if count > limit:
            raise UsageError(
                f"svm would need {count:,} {what}, and its limit is {limit:,}; use --model logistic"
            )


def _kernel(first: FloatArray, second: FloatArray, gamma: float | None) -> FloatArray:
    kernel: FloatArray = first @ second.T
    if gamma is None:
        kernel /= first.shape[1]
        return kernel
    kernel -= np.einsum("ij,ij->i", first, first)[:, None] / 2
    kernel -= np.einsum("ij,ij->i", second, second) / 2
    kernel *= 2 * gamma / first.shape[1]
    np.exp(kernel, out=kernel)
    return kernel


def _machines(
    rows: FloatArray, targets: FloatArray, paired: bool, gamma: float | None
) -> Iterator[tuple[IntArray, FloatArray, FloatArray]]:
    """For each machine: the rows that it sees, their kernel matrix, and their targets of 0 or 1."""
    if not paired:
        kernel = _kernel(rows, rows, gamma).astype(np.float64)
        yield from ((np.arange(len(rows)), kernel, column) for column in targets.T)
        return
    for first, second in combinations(targets.T, 2):
        seen = np.flatnonzero(first + second)
        pair = rows[seen]
        yield seen, _kernel(pair, pair, gamma).astype(np.float64), first[seen]


def _solve(
    data: TrainingSet, chosen: IntArray, scaling: Scaling, gamma: float | None, costs: Sequence[float]
) -> list[State]:
    """One state for each cost, fitted on `rows[chosen]`. A gamma of None is the linear kernel."""
    import sklearn
    from sklearn.svm import SVC

    rows, targets = scaling.apply(data.rows[chosen]), data.targets[data.track_of_row[chosen]]
    n_labels, paired = targets.shape[1], data.kind == "label"
    n_machines = n_labels * (n_labels - 1) // 2 if paired else n_labels
    duals = np.zeros((len(costs), len(rows), n_machines), np.float32)
    biases = np.zeros((len(costs), n_machines), np.float32)
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for machine, (seen, kernel, truth) in enumerate(_machines(rows, targets, paired, gamma)):
            if truth.all() or not truth.any():
                biases[:, machine] = 1 if truth.any() else -1
                continue
            solved = None
            for index, cost in enumerate(costs):
                if solved is None or np.abs(solved.dual_coef_).max() >= solved.C:  # else C no longer binds
                    solved = SVC(C=cost, kernel="precomputed").fit(kernel, truth > 0)
                duals[index, seen[solved.support_], machine] = solved.dual_coef_[0]
                biases[index, machine] = solved.intercept_[0]
    states = []
    for cost, dual, bias in zip(costs, duals, biases, strict=True):
        state: State = {"c": cost, "gamma": gamma, "paired_labels": n_labels if paired else 0}
        if gamma is None:
            state |= scaling.fold(rows.T @ dual / rows.shape[1], bias)
        else:
            used = dual.any(axis=1)
            state |= {**scaling._asdict(), "support": rows[used], "weights": dual[used], "bias": bias}
        states.append(state)
    return states


def _decide(state: State, rows: FloatArray) -> FloatArray:
    """-> (n_rows, n_machines) decision values."""
    if state["gamma"] is not None:
        rows = _kernel(Scaling(state["mean"], state["gain"]).apply(rows), state["support"], state["gamma"])
    decisions: FloatArray = rows @ state["weights"] + state["bias"]
    return decisions


def _label_scores(decisions: FloatArray, paired_labels: int) -> FloatArray:
    """Couples pairs of labels by 1 / p(i) = 1 + the sum over j of the odds of j against i; -> log p(i)."""
    log_odds = MARGIN_LOG_ODDS * decisions
    if not paired_labels:
        return log_odds
    first, second = np.triu_indices(paired_labels, 1)
    against = np.zeros((len(decisions), paired_labels, paired_labels), np.float32)
    against[:, first, second], against[:, second, first] = -log_odds, log_odds
    scores: FloatArray = -np.log(np.exp(np.minimum(against, probability.MAX_LOG_ODDS)).sum(axis=2))
    return scores
