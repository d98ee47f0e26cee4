"""Zero mean and unit variance for each input, measured on the fitting rows alone."""

from typing import NamedTuple

import numpy as np

from audiotag.dsp.summary import CONSTANT_RATIO
from audiotag.plugin import FloatArray, IntArray

CHUNK_VALUES = 1 << 21
MIN_RELATIVE_DEVIATION = 1e-4
"""Of the median deviation. An input that barely moved in training must not dominate when it does move."""


class Scaling(NamedTuple):
    """`(rows - mean) * gain`. A constant input has gain 0."""

    mean: FloatArray
    gain: FloatArray

    def apply(self, rows: FloatArray) -> FloatArray:
        scaled: FloatArray = rows - self.mean
        scaled *= self.gain
        return scaled

    def fold(self, weights: FloatArray, bias: FloatArray) -> dict[str, FloatArray]:
        """The linear model on unscaled rows that equals this one on scaled rows."""
        folded = weights * self.gain[:, None]
        shifted = bias - self.mean.astype(np.float64) @ folded
        return {"weights": folded.astype(np.float32), "bias": shifted.astype(np.float32)}


def chunks(rows: FloatArray, chosen: IntArray) -> list[IntArray]:
    """`chosen` in pieces whose rows fit in a few megabytes."""
    return np.array_split(chosen, min(len(chosen), 1 + len(chosen) * rows.shape[1] // CHUNK_VALUES))


def fit_scaling(rows: FloatArray, chosen: IntArray) -> Scaling:
    """From `rows[chosen]`, which are read in pieces."""
    pieces = chunks(rows, chosen)
    mean = np.sum([rows[piece].sum(axis=0, dtype=np.float64) for piece in pieces], axis=0) / len(chosen)
    squares = np.sum([np.square(rows[piece] - mean).sum(axis=0) for piece in pieces], axis=0)
    deviation = np.sqrt(squares / len(chosen))
    varies = deviation > CONSTANT_RATIO * np.abs(mean)
    deviation = np.maximum(deviation, MIN_RELATIVE_DEVIATION * np.median(deviation))
    return Scaling(mean.astype(np.float32), (1 / np.where(varies, deviation, np.inf)).astype(np.float32))
