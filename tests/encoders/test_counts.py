"""kmeans and lda."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import pairwise_distances_argmin

from audiotag import registry
from audiotag.errors import UsageError


def test_kmeans_counts_the_nearest_words_whatever_the_length():
    rng = np.random.default_rng(0)
    tracks = [rng.normal(5, [1, 10, 100], (500, 3)).astype(np.float32) for _ in range(10)]
    kmeans = registry.model("kmeans").impl
    state = kmeans.fit(tracks, rng)
    nearest = pairwise_distances_argmin((tracks[0] - state["centre"]) / state["spread"], state["words"])
    once, thrice = kmeans.encode(state, [tracks[0], np.tile(tracks[0], (3, 1))])
    assert_allclose(once, np.bincount(nearest, minlength=2000) * 1000 / 500)
    assert_allclose(thrice, once, rtol=1e-6)


def test_lda_recovers_the_proportions_of_unseen_tracks():
    rng = np.random.default_rng(0)
    topics, proportions = rng.dirichlet(np.full(60, 0.1), 4), rng.dirichlet(np.full(4, 0.5), 130)
    tracks = list(rng.multinomial(1000, proportions @ topics).astype(np.float32)[:, None])
    lda = registry.model("lda:topics=4,alpha=2,roots=false").impl
    vectors = lda.encode(lda.fit(tracks[:100], rng), tracks[100:])
    errors = np.abs(proportions[100:, :, None] - vectors[:, None]).mean(axis=0)
    assert errors[linear_sum_assignment(errors)].max() < 0.04


def test_lda_refuses_what_cannot_be_counts():
    with pytest.raises(UsageError, match="put --model kmeans before it"):
        registry.model("lda").impl.fit([np.float32([[1, -1]])], np.random.default_rng(0))
