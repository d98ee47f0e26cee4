"""Linear heads on track means, calibrated on artists that each fit did not see."""

import zlib
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from audiotag.dsp.probability import from_scores
from audiotag.learning.calibration import NEVER

FOLDS = 5
MIN_ACCEPTED = 5


@dataclass(frozen=True)
class Linear:
    weights: np.ndarray
    """(n_inputs, n_labels)"""
    bias: np.ndarray

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        return from_scores(rows @ self.weights + self.bias, "presence")


def fit(rows: np.ndarray, targets: np.ndarray, importance: np.ndarray, penalty: np.ndarray) -> Linear:
    """One logistic regression for each label.

    `importance` is by row and label. Each label's weights w cost w @ penalty @ w / 2.
    """
    mean, scale = rows.mean(axis=0), np.linalg.inv(np.linalg.cholesky(penalty)).T
    # Whitening by the curvature lets L-BFGS finish in a few dozen steps.
    centred = (rows - mean) @ scale
    values, vectors = np.linalg.eigh(centred.T @ centred)
    shrink = (1 + 0.02 * values.clip(0)) ** -0.5
    basis = (vectors * shrink).astype(np.float32)
    inputs = np.hstack([centred @ basis, np.full((len(rows), 1), 0.1)], dtype=np.float32)
    ridge = np.append(shrink**2, 0)[:, None]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, targets.shape[1])
        scores = inputs @ weights.astype(np.float32)
        total = (importance * (np.logaddexp(0, scores) - targets * scores)).sum() + (
            ridge * weights**2
        ).sum() / 2
        errors = importance * (from_scores(scores, "presence") - targets)
        return total, (inputs.T @ errors.astype(np.float32) + ridge * weights).ravel()

    start = np.zeros(inputs.shape[1] * targets.shape[1])
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
    best = best.reshape(-1, targets.shape[1])
    weights = scale @ basis @ best[:-1]
    return Linear(weights, 0.1 * best[-1] - mean @ weights)


def held_out(
    rows: np.ndarray,
    targets: np.ndarray,
    importance: np.ndarray,
    penalty: np.ndarray,
    artists: list[str],
) -> np.ndarray:
    """Each row's probabilities from a fit that saw nothing of its artist."""
    folds = np.array([zlib.crc32(artist.encode()) % FOLDS for artist in artists])
    result = np.zeros(targets.shape)
    for fold in range(FOLDS):
        seen = folds != fold
        result[~seen] = fit(rows[seen], targets[seen], importance[seen], penalty).probabilities(rows[~seen])
    return result


def threshold(
    scores: np.ndarray, weights: np.ndarray, floor: float, *wanted: tuple[np.ndarray, float]
) -> float:
    """The lowest one, from `floor` up, that meets every pair of (which rows are right, precision)."""
    for cut in np.arange(floor, 0.96, 0.01):
        accepted = scores >= cut
        if accepted.sum() >= MIN_ACCEPTED and all(
            np.average(right[accepted], weights=weights[accepted]) >= precision for right, precision in wanted
        ):
            return round(float(cut), 2)
    return NEVER
