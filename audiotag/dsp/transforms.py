"""Linear transforms as matrices, by which rows are multiplied."""

from __future__ import annotations

import numpy as np

from audiotag.plugin import FloatArray


def dct_matrix(n_inputs: int) -> FloatArray:
    """(n_inputs, n_inputs): the orthonormal type-II DCT. Column k yields coefficient k."""
    phases = np.pi / n_inputs * np.outer(np.arange(n_inputs) + 0.5, np.arange(n_inputs))
    matrix: FloatArray = np.sqrt(2 / n_inputs) * np.cos(phases)
    matrix[:, 0] /= np.sqrt(2)
    return matrix.astype(np.float32)
