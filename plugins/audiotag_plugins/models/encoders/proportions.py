"""A track's topic proportions: their priors, and their inference from the likelihoods of its frames.

LDA and the HDP differ only in the prior. Under either, a track's posterior is a Dirichlet distribution
whose parameters are the prior's `pseudocounts` plus the track's expected count of frames in each topic.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import betaln, digamma, gammaln

from audiotag.plugin import FloatArray

# Floors that keep products clear of float32's subnormal numbers, which are very slow.
MIN_LOG_LIKELIHOOD = -50.0
MIN_LOG_WEIGHT = -30.0
MIN_PSEUDOCOUNT = 1e-30
ENCODING_ROUNDS = 30


@dataclass(frozen=True)
class Dirichlet:
    """LDA's prior: symmetric, with total concentration `alpha`."""

    alpha: float
    tables: FloatArray
    """(n_topics,) how widely the corpus uses each topic. LDA has no use for more than its length."""

    @property
    def pseudocounts(self) -> FloatArray:
        return np.full(len(self.tables), self.alpha / len(self.tables))

    def divergence(self) -> float:
        """Kullback-Leibler divergence of what was learned from its own prior."""
        return 0.0

    def updated(self, counts: FloatArray, *, scale: float, rate: float) -> Self:
        """After a step of size `rate` on (n_tracks, n_topics) counts, each track standing for `scale`."""
        return self

    def bound(self, counts: FloatArray, *, scale: float) -> float:
        """The terms of the variational bound that involve proportions."""
        prior = self.pseudocounts
        topics = (gammaln(prior + counts) - gammaln(prior)).sum()
        totals = (gammaln(self.alpha + counts.sum(axis=1)) - gammaln(self.alpha)).sum()
        return float(scale * (topics - totals)) - self.divergence()


@dataclass(frozen=True)
class StickBreaking(Dirichlet):
    """The HDP's prior: proportions ~ DP(alpha, β), around corpus-wide weights β ~ GEM(gamma).

    Each fraction of β's stick has a Beta posterior, set by the expected numbers of tables in the Chinese
    restaurant franchise (Teh, Kurihara and Welling, 2008). The endless topics past the last keep their prior.
    """

    gamma: float

    def _sticks(self) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        """The two Beta parameters of each fraction u, then E[log u] and E[log(1 - u)]."""
        taken = 1 + self.tables
        left = self.gamma + (self.tables[::-1].cumsum()[::-1] - self.tables)
        both = digamma(taken + left)
        return taken, left, digamma(taken) - both, digamma(left) - both

    @property
    def pseudocounts(self) -> FloatArray:
        _, _, log_taken, log_left = self._sticks()
        weights = np.exp(log_taken + log_left.cumsum() - log_left)
        return np.asarray(np.maximum(self.alpha * weights, MIN_PSEUDOCOUNT))

    def divergence(self) -> float:
        taken, left, log_taken, log_left = self._sticks()
        normalisers = betaln(1, self.gamma) - betaln(taken, left)
        return float((normalisers + (taken - 1) * log_taken + (left - self.gamma) * log_left).sum())

    def updated(self, counts: FloatArray, *, scale: float, rate: float) -> Self:
        prior = self.pseudocounts
        tables = scale * (prior * (digamma(prior + counts) - digamma(prior))).sum(axis=0)
        return replace(self, tables=(1 - rate) * self.tables + rate * tables)


def relative_likelihoods(log_likelihoods: FloatArray) -> FloatArray:
    """(n_topics, n_frames) -> each topic's likelihood over that of the frame's best topic."""
    relative = log_likelihoods - log_likelihoods.max(axis=0)
    return np.asarray(np.exp(np.maximum(relative, MIN_LOG_LIKELIHOOD, out=relative), out=relative))


def topic_weights(dirichlet: FloatArray) -> FloatArray:
    """exp(E[log proportion]) under a Dirichlet distribution, up to a factor."""
    return np.asarray(np.exp(np.maximum(digamma(dirichlet), MIN_LOG_WEIGHT)), np.float32)


def settle(
    likelihoods: FloatArray,
    pseudocounts: FloatArray,
    *,
    rounds: int,
    counts: FloatArray | None = None,
    repeats: FloatArray | float = 1.0,
) -> FloatArray:
    """Coordinate ascent: (n_tracks, n_topics, n_frames) likelihoods -> (n_tracks, n_topics) expected counts.

    It starts from `counts`, or else from even proportions. `repeats` says how often each frame occurs.
    """
    current = np.ones(likelihoods.shape[:2], np.float32) if counts is None else counts
    for _ in range(rounds):
        weights = topic_weights(pseudocounts + current)
        shares = repeats / (weights[:, None, :] @ likelihoods)
        current = weights * (likelihoods @ shares.transpose(0, 2, 1))[:, :, 0]
    return current


def expected_proportions(
    log_likelihoods: FloatArray, pseudocounts: FloatArray, repeats: FloatArray | float = 1.0
) -> FloatArray:
    """One track's (n_topics, n_frames) log likelihoods -> its (n_topics,) posterior mean proportions."""
    likelihoods = relative_likelihoods(log_likelihoods)[None]
    posterior = pseudocounts + settle(likelihoods, pseudocounts, rounds=ENCODING_ROUNDS, repeats=repeats)[0]
    return np.asarray(posterior / posterior.sum())
