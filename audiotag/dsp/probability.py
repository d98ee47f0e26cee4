"""Between log-odds and probabilities, and the loss that both training and calibration minimise."""

import numpy as np

from audiotag.plugin import FloatArray, TargetKind

MIN_PROBABILITY = 1e-7
MAX_LOG_ODDS = 60
"""Its exponential still fits a float32."""


def from_scores(scores: FloatArray, kind: TargetKind) -> FloatArray:
    """(n, n_labels) log-odds -> a sigmoid of each for "presence", otherwise a softmax of each row."""
    if kind == "presence":
        sigmoids: FloatArray = 1 / (1 + np.exp(-np.clip(scores, -MAX_LOG_ODDS, MAX_LOG_ODDS)))
        return sigmoids
    odds: FloatArray = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -MAX_LOG_ODDS))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def log_odds(probabilities: FloatArray) -> FloatArray:
    """The inverse of the sigmoid, kept finite."""
    clipped = np.clip(probabilities, MIN_PROBABILITY, 1 - MIN_PROBABILITY)
    return np.log(clipped / (1 - clipped))


def cross_entropy(probabilities: FloatArray, targets: FloatArray, kind: TargetKind) -> float:
    """In nats a row; for "presence", summed over the labels."""
    terms = targets * np.log(np.maximum(probabilities, MIN_PROBABILITY))
    if kind == "presence":
        terms += (1 - targets) * np.log(np.maximum(1 - probabilities, MIN_PROBABILITY))
    return -float(terms.sum(dtype=np.float64)) / len(targets)
