"""Each term of the bound, against an independent way of computing it."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import gammaln, logsumexp

from audiotag_plugins.models.encoders import normal_wishart as nw
from audiotag_plugins.models.encoders.proportions import Dirichlet, StickBreaking

FRAMES = np.random.default_rng(0).normal([1, -2, 0], [1, 2, 0.5], (12, 3))
COVARIANCE = np.array([[1.0, 0.3, 0], [0.3, 2, 0], [0, 0, 0.5]])
PRIOR = nw.NormalWishart(COVARIANCE)


def textbook_posterior(frames):
    """The mean, its count, the degrees of freedom and the scatter, one frame at a time."""
    mean, count, degrees, scatter = np.zeros(3), nw.MEAN_PRIOR_FRAMES, 5, 5 * COVARIANCE
    for frame in frames:
        scatter = scatter + count / (count + 1) * np.outer(frame - mean, frame - mean)
        mean, count, degrees = (count * mean + frame) / (count + 1), count + 1, degrees + 1
    return mean, count, degrees, scatter


def one_topic():
    return PRIOR.posterior(nw.weighted_moments(nw.extend(FRAMES), np.ones((1, len(FRAMES)))))


def test_one_topics_bound_is_the_exact_evidence():
    evidence = 0
    for index, frame in enumerate(FRAMES):
        mean, count, degrees, scatter = textbook_posterior(FRAMES[:index])
        shape = scatter * (count + 1) / (count * (degrees - 2))
        evidence += stats.multivariate_t(mean, shape, df=degrees - 2).logpdf(frame)
    topic = one_topic()
    assert_allclose(topic.bounds(topic.moments), [evidence])


def test_expected_log_densities_match_sampling():
    rng = np.random.default_rng(0)
    mean, count, degrees, scatter = textbook_posterior(FRAMES)
    samples = [
        stats.multivariate_normal(rng.multivariate_normal(mean, covariance / count), covariance).logpdf(
            FRAMES
        )
        for covariance in stats.invwishart(degrees, scatter).rvs(2000, random_state=rng)
    ]
    actual = nw.log_densities(nw.extend(FRAMES), nw.pack(one_topic().forms))[0]
    assert (np.abs(actual - np.mean(samples, axis=0)) < 4 * stats.sem(samples)).all()


def test_ldas_term_is_the_probability_of_the_assignments():
    counts = np.array([3, 0, 4])
    orderings = gammaln(8) - gammaln(counts + 1).sum()
    expected = stats.dirichlet_multinomial([0.5] * 3, 7).logpmf(counts) - orderings
    assert_allclose(Dirichlet(1.5, np.zeros(3)).bound(counts[None], scale=1), expected)


def test_the_hdps_term_rises_to_just_under_the_probability_of_the_assignments():
    counts = np.array([[9.0, 1, 0], [5, 4, 0], [7, 0, 2], [8, 2, 0]])
    fractions = np.random.default_rng(0).beta(1, 2, (100_000, 3))
    weights = 3 * fractions * np.cumprod(1 - fractions, axis=1) / (1 - fractions)
    topics = (gammaln(weights[:, None] + counts) - gammaln(weights[:, None])).sum(axis=(1, 2))
    exact = logsumexp(topics, b=1 / len(topics)) - (gammaln(3 + counts.sum(axis=1)) - gammaln(3)).sum()
    sticks, bounds = StickBreaking(3, np.zeros(3), gamma=2), []
    for _ in range(20):
        bounds.append(sticks.bound(counts, scale=1))
        sticks = sticks.updated(counts, scale=1, rate=1)
    assert np.diff(bounds).min() > -1e-9
    assert bounds[0] + 1 < exact - 1.5 < bounds[-1] < exact
