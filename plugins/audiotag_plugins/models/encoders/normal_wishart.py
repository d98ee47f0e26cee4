"""Full-covariance Gaussian topics under a Normal-Wishart prior.

Each frame x is extended to y = (1, x). One matrix, the sum of y yᵀ, then holds a topic's count, sum and
scatter: its "moments". The posterior adds the prior's moments to it, and a log density is a quadratic
form yᵀ Q y.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammaln

from audiotag.plugin import FloatArray

MEAN_PRIOR_FRAMES = 0.01
"""The prior on a topic's mean is worth this many frames."""
BLOCK_BYTES = 1 << 20
MIN_BLOCK_FRAMES = 384
"""Products of pairs are formed for a cache-sized block of frames, but enough for an efficient product."""


@dataclass(frozen=True)
class Topics:
    """The posterior of each topic."""

    moments: FloatArray
    """(n_topics, size + 1, size + 1), without the prior's."""
    forms: FloatArray
    """The same shape: Q, such that yᵀ Q y is the expected log density of a frame."""
    divergences: FloatArray
    """(n_topics,) Kullback-Leibler divergences from the prior."""

    def bounds(self, moments: FloatArray) -> FloatArray:
        """(n_topics,) each topic's term in the variational bound, given frames with these moments."""
        return _inner(self.forms, moments) - self.divergences


class NormalWishart:
    """A prior that centres topics on 0, and expects the inverse of `covariance` as their precision."""

    def __init__(self, covariance: FloatArray, extra_frames: float = 0.0) -> None:
        """It is as weak as can be, unless `extra_frames` adds to the weight of `covariance`."""
        self.size = len(covariance)
        self.degrees = self.size + 2 + extra_frames
        self.moments = np.zeros((self.size + 1, self.size + 1))
        self.moments[0, 0] = MEAN_PRIOR_FRAMES
        self.moments[1:, 1:] = self.degrees * covariance
        self._log_normaliser = self._expand(np.zeros_like(self.moments)[None])[1]

    def posterior(self, moments: FloatArray) -> Topics:
        forms, log_normalisers = self._expand(moments)
        log_evidence = (
            log_normalisers - self._log_normaliser - moments[:, 0, 0] * self.size / 2 * np.log(np.pi)
        )
        return Topics(moments, forms, _inner(forms, moments) - log_evidence)

    def _expand(self, moments: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The quadratic forms, and the logs of the normalising constants up to a shared term."""
        total = moments + self.moments
        counts, degrees = total[:, 0, 0], moments[:, 0, 0] + self.degrees
        log_det_scatter = np.linalg.slogdet(total)[1] - np.log(counts)
        halves = (degrees[:, None] - np.arange(self.size)) / 2
        # yᵀ total⁻¹ y is 1 / count, plus the squared distance from the mean under the inverse scatter.
        forms = np.linalg.inv(total) * (-degrees / 2)[:, None, None]
        forms[:, 0, 0] += (
            digamma(halves).sum(axis=1)
            - log_det_scatter
            - self.size * np.log(np.pi)
            + (degrees - self.size) / counts
        ) / 2
        log_normalisers = (
            gammaln(halves).sum(axis=1) - (degrees * log_det_scatter + self.size * np.log(counts)) / 2
        )
        return forms, log_normalisers


def _inner(left: FloatArray, right: FloatArray) -> FloatArray:
    return np.asarray(np.einsum("kij,kij->k", left, right))


def extend(frames: FloatArray) -> FloatArray:
    """(n_frames, size) -> (n_frames, size + 1), with a first column of ones."""
    return np.concatenate([np.ones((len(frames), 1), frames.dtype), frames], axis=1)


def pack(forms: FloatArray) -> FloatArray:
    """(n_topics, n, n) -> (n_topics, n (n + 1) / 2): the weight of each product yᵢ yⱼ with i ≤ j."""
    rows, columns = np.triu_indices(forms.shape[1])
    return np.ascontiguousarray(forms[:, rows, columns] * np.where(rows == columns, 1, 2), np.float32)


def log_densities(extended: FloatArray, packed: FloatArray) -> FloatArray:
    """-> (n_topics, n_frames). One matrix product serves all topics, at half the work of yᵀ Q y."""
    n_frames, width = extended.shape
    n_products = packed.shape[1]
    n_blocks = max(n_frames // max(BLOCK_BYTES // (4 * n_products), MIN_BLOCK_FRAMES), 1)
    step = max(-(-n_frames // n_blocks), 1)
    result = np.empty((len(packed), n_frames), np.float32)
    buffer = np.empty((n_products, step), np.float32)
    for start in range(0, n_frames, step):
        block = extended[start : start + step].T.copy()
        products, row = buffer[:, : block.shape[1]], 0
        for i in range(width):
            np.multiply(block[i], block[i:], out=products[row : row + width - i])
            row += width - i
        np.matmul(packed, products, out=result[:, start : start + step])
    return result


def weighted_moments(extended: FloatArray, responsibilities: FloatArray) -> FloatArray:
    """The moments of each topic's frames. `responsibilities` is (n_topics, n_frames), and mostly zeros."""
    width = extended.shape[1]
    moments = np.empty((len(responsibilities), width, width))
    for topic, weights in enumerate(responsibilities):
        members = np.flatnonzero(weights > 0)
        scaled = extended.take(members, axis=0) * np.sqrt(weights[members])[:, None]
        moments[topic] = scaled.T @ scaled
    return moments
