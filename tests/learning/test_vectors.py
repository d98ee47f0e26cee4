"""Summaries, segments, joined features and encoder chains."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from audiotag import UsageError, registry
from audiotag.dsp import summary
from audiotag.learning.recipe import Recipe
from audiotag.learning.vectors import Lazy, Vectorizer, join_frames


def summarize(frames, text):
    statistics = summary.parse(text, frames.shape[1])
    return summary.summarize(frames[None].astype(np.float32), statistics, lambda x, size: x[:, :size])[0]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(1, 3, shape).astype(np.float32)


@given(n_frames=st.integers(3, 50), size=st.integers(3, 9), seed=st.integers(0, 99))
def test_statistics_agree_with_numpy(n_frames, size, seed):
    frames = noise(n_frames, size, seed=seed)
    expected = [
        frames.mean(axis=0),
        frames[:, :2].var(axis=0),
        np.cov(frames[:, :3].T, bias=True)[np.triu_indices(3)],
        np.corrcoef(frames.T)[np.triu_indices(size, 1)],
    ]
    assert_allclose(summarize(frames, "m,v2,C3, r"), np.concatenate(expected), atol=1e-4)


@pytest.mark.parametrize("level", [0, 0.1, 4.7, 1e4])
def test_a_constant_band_has_correlation_zero(level):
    frames = noise(129, 3)
    frames[:, 0], frames[:, 2] = level, 2 * frames[:, 1]
    assert_allclose(summarize(frames, "r"), [0, 0, 1], atol=1e-5)


def test_segments_are_adjacent_and_a_short_track_still_gets_one():
    lm = registry.feature("lm:bands=4")
    length = int(3 * lm.impl.frame_rate_hz)
    long, short = noise(2 * length + 7, 4), noise(5, 4)
    rows, track_of_row = Vectorizer.build([lm], "m").rows([[long], [short]])
    assert_array_equal(track_of_row, [0, 0, 1])
    parts = long[:length], long[length : 2 * length], short
    assert_allclose(rows, [part.mean(axis=0) for part in parts], rtol=1e-5)


def test_features_join_after_their_own_summaries():
    features = [registry.feature("lm:bands=4"), registry.feature("scale")]
    length = int(3 * features[0].impl.frame_rate_hz)
    fast, slow = noise(4 * length, 4), noise(2, 60)
    assert Vectorizer.build(features).segment_s is None
    rows, _ = Vectorizer.build(features, ["v", "m2"], 3).rows([[fast, slow]])
    assert_allclose(rows[:, :4], fast.reshape(4, length, 4).var(axis=1), rtol=1e-4)
    assert_allclose(rows[:, 4:], slow[[0, 0, 1, 1], :2])


def test_the_slower_features_frames_are_held():
    joined = join_frames([np.array([[1], [2]]), np.arange(6)[:, None]])
    assert_array_equal(joined.T, [[1, 1, 1, 2, 2, 2], range(6)])


def test_encoders_chain_and_end_in_a_linear_svm():
    recipe = Recipe.parse(["lm:bands=4"], ["kmeans:words=8", "lda:topics=2"])
    assert str(recipe.classifier) == "svm:kernel=linear"
    tracks = Lazy(lambda seed: [noise(80, 4, seed=seed) + 5 * (seed % 2)], range(70))
    vectors = recipe.vectorizer.fit(tracks, np.random.default_rng(0)).vectors(tracks)
    topics = vectors.argmax(axis=1)
    assert vectors.shape == (70, 2)
    assert set(topics[::2]) == {1 - topics[1]} and set(topics[1::2]) == {topics[1]}


@pytest.mark.parametrize(
    ("recipe", "segment_s"),
    [
        ({}, 3),
        ({"features": ["convnet"], "models": ["logistic:rate=0.01"]}, 3),
        ({"segment": "track"}, None),
        ({"summary": "m,v"}, None),
        ({"models": ["svm"]}, None),
        ({"features": ["convnet", "gfcc"]}, None),
    ],
)
def test_logistic_learns_from_each_of_a_networks_frames(recipe, segment_s):
    assert Recipe.parse(**recipe).vectorizer.segment_s == segment_s


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"summary": "x3"}, "each term is m, v, c or r"),
        ({"summary": "m200"}, "needs 200 values a frame, and there are 128"),
        ({"summary": "r1"}, "yields no values"),
        ({"summary": ["m", "v"]}, "once for each --feature"),
        ({"summary": ",".join("c" * 13)}, "the limit is 100,000"),
        ({"segment": 0}, "above 0"),
        ({"segment": float("nan")}, "above 0"),
        ({"models": ["kmeans"], "summary": "m"}, "drop --summary"),
        ({"models": ["svm", "kmeans"]}, "must be the last"),
        ({"models": ["cosine"]}, "cannot learn labels"),
        ({"features": ["lm", "lm"]}, "given twice"),
    ],
)
def test_a_wrong_recipe_is_refused(recipe, message):
    with pytest.raises(UsageError, match=message):
        Recipe.parse(**{"features": ["lm"], **recipe})
