"""gaussian-lda and gaussian-hdp, on data drawn from the model."""

import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment

from audiotag import registry
from audiotag.errors import UsageError
from audiotag.learning.vectors import Lazy
from audiotag_plugins.models.encoders.gaussian import state_of

WHOLE = "batch=1000000"


def corpus(seed, *, n_topics=6, size=5, n_tracks=200, length=300, separation=2.0):
    rng = np.random.default_rng(seed)
    means = rng.normal(0, separation, (n_topics, size))
    roots = 0.6 * np.eye(size) + rng.normal(0, 0.7 / np.sqrt(size), (n_topics, size, size))
    proportions = rng.dirichlet(np.full(n_topics, 0.5), n_tracks)
    tracks = []
    for shares in proportions:
        topics = rng.choice(n_topics, rng.integers(length // 2, length), p=shares)
        noise = np.einsum("nij,nj->ni", roots[topics], rng.normal(size=(len(topics), size)))
        tracks.append((means[topics] + noise).astype(np.float32))
    return SimpleNamespace(tracks=tracks, means=means, covariances=roots @ roots.mT, proportions=proportions)


def steps(text, tracks):
    return list(registry.model(text).impl.fit_steps(tracks, np.random.default_rng(0)))


def proportions_of(text, model, tracks):
    return registry.model(text).impl.encode(state_of(model), tracks) ** 2


@pytest.mark.parametrize("seed", [10, 11])
@pytest.mark.parametrize(
    "text",
    [
        "gaussian-lda:topics=6",
        f"gaussian-lda:topics=6,{WHOLE}",
        "gaussian-hdp",
        f"gaussian-hdp:topics=20,{WHOLE}",
    ],
)
def test_recovers_the_topics_and_the_proportions_of_unseen_tracks(text, seed):
    truth = corpus(seed)
    model, _ = steps(text, truth.tracks[:150])[-1]
    means, covariances = model.gaussians()
    _, order = linear_sum_assignment(np.linalg.norm(truth.means[:, None] - means, axis=2))
    # Each margin is about four standard errors, for 5,000 frames a topic and 225 a track.
    assert_allclose(means[order], truth.means, atol=0.1)
    assert_allclose(covariances[order], truth.covariances, atol=0.15)
    vectors = proportions_of(text, model, truth.tracks[150:])
    assert_allclose(vectors.sum(axis=1), 1, atol=1e-5)
    assert np.abs(vectors[:, order] - truth.proportions[150:]).mean() < 0.025


@pytest.mark.parametrize("n_topics", [1, 3, 10, 25])
def test_hdp_finds_about_the_true_count(n_topics):
    model, _ = steps("gaussian-hdp", corpus(n_topics, n_topics=n_topics, size=10).tracks)[-1]
    assert n_topics <= len(model.packed) <= n_topics + 1


def test_hdp_learns_which_topics_the_corpus_favours():
    rng = np.random.default_rng(0)
    tracks = [rng.normal(size=(100, 2)).astype(np.float32) for _ in range(100)]
    for track in tracks[:10]:
        track[:50] += 10
    model, _ = steps("gaussian-hdp:topics=10", tracks)[-1]
    common, rare = model.proportions.pseudocounts[np.argsort(model.gaussians()[0][:, 0])]
    assert common > 10 * rare


@settings(max_examples=25)
@given(
    st.sampled_from(["gaussian-lda", "gaussian-hdp"]),
    st.integers(0, 1000),
    st.integers(1, 15),
    st.sampled_from([0.1, 1.0, 5.0, 50.0]),
    st.floats(0.3, 3),
)
def test_the_full_batch_bound_never_falls(name, seed, n_topics, alpha, separation):
    tracks = corpus(seed, n_tracks=20, length=80, separation=separation).tracks
    bounds = [bound for _, bound in steps(f"{name}:topics={n_topics},alpha={alpha},steps=25", tracks)]
    assert len(bounds) > 1
    assert np.diff(bounds).min() > -1e-5 * sum(map(len, tracks))  # float32 rounding, in nats a frame


def test_the_bound_prefers_the_true_count():
    tracks = corpus(0, n_tracks=25).tracks
    few, right, many = (steps(f"gaussian-lda:topics={count}", tracks)[-1][1] for count in (3, 6, 18))
    assert right > max(few, many)


def test_a_tracks_context_decides_frames_that_a_mixture_could_not():
    # The topics overlap so far that a mixture with shared weights would credit the wrong one with a third.
    rng = np.random.default_rng(0)
    tracks = [rng.normal(index % 2, 1, (300, 1)).astype(np.float32) for index in range(60)]
    text = "gaussian-lda:topics=2,alpha=0.5"
    model, _ = steps(text, tracks)[-1]
    assert_allclose(np.sort(model.gaussians()[0][:, 0]), [0, 1], atol=0.2)
    assert proportions_of(text, model, tracks).max(axis=1).mean() > 0.9


def test_held_frames_do_not_collapse_the_topics():
    rng = np.random.default_rng(0)
    kinds, centres = np.arange(300) % 4, rng.normal(0, 0.7, (4, 60))
    tracks = [
        np.repeat(rng.normal(centres[kind], 1, (3, 60)), 100, axis=0).astype(np.float32) for kind in kinds
    ]
    text = "gaussian-lda:topics=4,steps=12"
    best = proportions_of(text, steps(text, tracks[:260])[-1][0], tracks[260:]).argmax(axis=1)
    assert len(set(best)) == len(set(zip(best, kinds[260:], strict=True))) == 4


def test_topics_may_differ_in_correlation_alone():
    rng = np.random.default_rng(0)
    signs = np.resize([1, -1], 40)
    tracks = [
        rng.multivariate_normal([0, 0], [[1, 0.9 * s], [0.9 * s, 1]], 100).astype(np.float32) for s in signs
    ]
    model, _ = steps("gaussian-lda:topics=2", tracks)[-1]
    assert_allclose(np.sort(model.gaussians()[1][:, 0, 1]), [-0.9, 0.9], atol=0.1)


@pytest.mark.parametrize(
    "text", ["gaussian-lda:steps=8", "gaussian-hdp:steps=8", "kmeans:words=20", "lda:steps=2"]
)
def test_memory_does_not_grow_with_the_corpus(text):
    def peak_bytes(n_tracks):
        tracks = Lazy(lambda seed: np.random.default_rng(seed).random((500, 8), np.float32), range(n_tracks))
        tracemalloc.start()
        registry.model(text).impl.fit(tracks, np.random.default_rng(0))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    peak_bytes(200)  # imports
    assert peak_bytes(20_000) < peak_bytes(2000) + 1_000_000  # the extra frames are 288 MB


@pytest.mark.parametrize("name", ["gaussian-lda", "gaussian-hdp"])
@pytest.mark.parametrize(
    "distort",
    [
        np.zeros_like,
        lambda track: np.hstack([track, track, np.full_like(track, 0.1)]),
        lambda track: np.repeat(track[:2], 50, axis=0),
        lambda track: track * np.float32([1e-6, 1, 1e6, 1, 1]) + np.float32([0, 1e3, 0, 0, 0]),
    ],
    ids=["silence", "repeated and constant columns", "held frames", "wild units"],
)
def test_degenerate_frames_still_give_proportions(name, distort):
    tracks = [distort(track) for track in corpus(0, n_tracks=12).tracks]
    text = f"{name}:topics=30,steps=8"
    vectors = proportions_of(text, steps(text, tracks)[-1][0], tracks)
    assert (vectors >= 0).all()
    assert_allclose(vectors.sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize(
    "options", ["alpha=0.001,gamma=0.001", "alpha=10000,gamma=10000", "batch=1,frames=1"]
)
def test_extreme_options_still_give_proportions(options):
    tracks = corpus(0, n_tracks=12).tracks
    text = f"gaussian-hdp:topics=30,steps=8,{options}"
    assert_allclose(proportions_of(text, steps(text, tracks)[-1][0], tracks).sum(axis=1), 1, atol=1e-5)


def test_a_state_of_the_first_release_encodes_as_it_did():
    # After whitening, two unit Gaussians at -4 and 4: the weights of 1, x and x².
    state = {
        "centre": np.float32([10]),
        "whitening": np.float32([[2]]),
        "topics": np.float32([[-8, -4, -0.5], [-8, 4, -0.5]]),
        "prior": np.float32([0.5, 0.5]),
    }
    vectors = registry.model("gaussian-hdp:roots=false").impl.encode(
        state, [np.float32([[8], [12], [12], [12]])]
    )
    assert_allclose(vectors, [[1.5 / 5, 3.5 / 5]], atol=1e-6)


def test_very_wide_frames_are_refused():
    with pytest.raises(UsageError, match="at most 256 values, and these have 600"):
        registry.model("gaussian-lda").impl.fit([np.ones((100, 600), np.float32)], np.random.default_rng(0))


@pytest.mark.parametrize("text", ["gaussian-lda:topics=50", "gaussian-hdp:topics=50", "kmeans:words=50"])
def test_too_few_frames_are_refused(text):
    with pytest.raises(UsageError, match="=50 needs as many frames to learn from, and there are 30"):
        registry.model(text).impl.fit([np.eye(10, dtype=np.float32)] * 3, np.random.default_rng(0))


@pytest.mark.parametrize(
    "text",
    [
        "gaussian-lda:topics=0",
        "gaussian-hdp:gamma=-1",
        "gaussian-lda:alpha=0",
        "lda:topics=5000",
        "kmeans:words=0",
        "lda:steps=0",
    ],
)
def test_impossible_options_are_refused(text):
    with pytest.raises(UsageError, match=r"must be (from|at least)"):
        registry.model(text)
