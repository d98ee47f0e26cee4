"""Folds, held-out tracks, and the merging of labels."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiotag.learning import splits
from audiotag.learning.labels import Vocabulary
from audiotag.plugin import Corpus, Split, Track

tracks = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 12)), min_size=1, max_size=60)


def by_artist(artists):
    return splits.Links(list(map(str, range(len(artists)))), artists)


@given(tracks, st.integers(2, 10))
def test_folds_cover_each_track_once_and_keep_groups_whole(pairs, n_folds):
    labels, groups = np.array(pairs).T
    folds = splits.deal_folds(np.eye(3)[labels], groups, n_folds, np.random.default_rng(0))
    assert len(folds) == min(n_folds, len(set(groups)))
    assert (np.sum(folds, axis=0) == 1).all()
    assert not any(set(groups[fold]) & set(groups[~fold]) for fold in folds)


def test_ten_folds_of_gtzans_shape_are_the_papers():
    targets, rng = np.repeat(np.eye(10), 100, axis=0), np.random.default_rng(0)
    folds = splits.deal_folds(targets, np.arange(1000), 10, rng)
    assert all((targets[fold].sum(axis=0) == 10).all() for fold in folds)
    (held_out,) = splits.hold_out(targets[~folds[0]], by_artist([""] * 900), rng)
    assert held_out.sum() == 100


def test_copies_and_artists_link_tracks():
    artists = ["The Band", "band feat. Guest", "Band, The; Other", "OTHER", "", "", "", "Guest"]
    groups = splits.find_groups(["a", "b", "c", "d", "d", "e", "f", "g"], artists)
    assert groups.tolist() == [0, 0, 0, 0, 0, 5, 6, 7]


@pytest.mark.parametrize("seed", range(5))
def test_held_out_tracks_are_whole_artists_and_never_all_of_a_label(seed):
    artists = np.array([f"artist {number // 4}" for number in range(60)])
    targets = np.eye(3)[[0] * 28 + [1] * 28 + [2] * 4]
    masks = splits.hold_out(targets, by_artist(artists), np.random.default_rng(seed))
    assert np.sum(masks, axis=0).tolist() == [1] * 56 + [0] * 4
    assert not any(set(artists[mask]) & set(artists[~mask]) for mask in masks)


def test_one_artist_a_label_can_still_be_trained():
    targets = np.repeat(np.eye(2), 10, axis=0)
    masks = splits.hold_out(targets, by_artist(["a"] * 10 + ["b"] * 10), np.random.default_rng(0))
    assert all(targets[mask].any(axis=0).all() and targets[~mask].any(axis=0).all() for mask in masks)


def test_a_split_without_a_validation_part_holds_out_training_tracks():
    targets, rng = np.tile(np.eye(2), (10, 1)), np.random.default_rng(0)
    fold = splits.given_fold(
        Split(range(5, 21), [], range(5)), range(1, 21), targets, by_artist([""] * 20), rng
    )
    assert (fold.training.tolist(), fold.test.tolist()) == (list(range(4, 20)), [0, 1, 2, 3])
    assert np.sum(fold.held_outs, axis=0).tolist() == [1] * 16


def corpus(kind, *labels):
    return Corpus([Track(Path(str(number)), given) for number, given in enumerate(labels)], kind)


def test_spellings_merge_and_separators_go():
    music = corpus(
        "label", {"hip hop": 1}, {"Hip-Hop": 1}, {"Hip-Hop": 1}, {"Pop / Rock": 1}, {"C#": 1}, {"C": 1}
    )
    vocabulary = Vocabulary.of(music)
    assert [label.name for label in vocabulary.labels] == ["C", "C#", "Hip-Hop", "Pop-Rock"]
    assert vocabulary.targets(music.tracks).argmax(axis=1).tolist() == [2, 2, 2, 3, 1, 0]


@given(st.lists(st.text(max_size=8), min_size=1, max_size=6))
def test_any_text_makes_valid_distinct_labels_or_none(names):
    labels = Vocabulary.of(corpus("label", *({name: 1} for name in names))).labels
    assert len({label.name.casefold() for label in labels}) == len(labels)


def test_frequencies_include_the_virtual_tag():
    music = corpus("frequency", {"drum": 3, "rap": 1.9}, {})
    targets = Vocabulary.of(music).targets(music.tracks)
    assert targets == pytest.approx(np.array([[0.6, 0.38, 0.02], [0, 0, 1]]))
