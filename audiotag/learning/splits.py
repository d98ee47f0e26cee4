"""Partitions of tracks into folds. They divide tracks, never rows, so no track's segments straddle one."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from audiotag.errors import AudiotagError, log
from audiotag.learning.labels import label_key
from audiotag.plugin import BoolArray, FloatArray, IntArray, Split

N_FOLDS = {"10fold": 10, "artist": 5}
"""The splits that every dataset has."""
MIN_HELD_OUT_TRACKS = 100
"""A small dataset is fitted again, holding out other tracks, until about this many have been scored."""
MIN_HELD_OUT_TRACKS_FOR_TAGS = 400
"""More, because each tag is calibrated on its own few tracks."""
MIN_ARTISTS_PER_LABEL = 3
GUESTS = re.compile(r"[\s(\[]+(?:feat\.?|ft\.|featuring)\s.*", re.IGNORECASE)


def artist_keys(artist: str) -> frozenset[str]:
    """Equal for `The Band`, `band` and `Band, The feat. Guest`. `;` separates artists."""
    names = (GUESTS.sub("", name).strip().casefold() for name in artist.split(";"))
    return frozenset(label_key(name.removeprefix("the ").removesuffix(", the")) for name in names) - {""}


class Links(NamedTuple):
    """For each track, what ties it to others. An artist may be empty."""

    audio_ids: Sequence[str]
    artists: Sequence[str]

    def take(self, tracks: IntArray) -> Links:
        return Links(*([column[track] for track in tracks] for column in self))


class Fold(NamedTuple):
    training: IntArray
    held_outs: Sequence[BoolArray]
    """Masks over `training`."""
    test: IntArray


def find_groups(audio_ids: Sequence[str], artists: Iterable[str] = ()) -> IntArray:
    """A number for each track, equal for those linked by the same audio or an artist."""
    leader = list(range(len(audio_ids)))

    def find(track: int) -> int:
        while leader[track] != track:
            leader[track] = leader[leader[track]]
            track = leader[track]
        return track

    links = [(track, ("audio", audio_id)) for track, audio_id in enumerate(audio_ids)]
    links += [(track, ("artist", key)) for track, artist in enumerate(artists) for key in artist_keys(artist)]
    first_with: dict[tuple[str, str], int] = {}
    for track, key in links:
        earlier, later = sorted((find(first_with.setdefault(key, track)), find(track)))
        leader[later] = earlier
    return np.array([find(track) for track in range(len(leader))])


def deal_folds(
    targets: FloatArray, groups: IntArray, n_folds: int, rng: np.random.Generator
) -> list[BoolArray]:
    """Up to `n_folds` masks that cover the tracks once, keep groups whole and share each label evenly."""
    _, group_of_track = np.unique(groups, return_inverse=True)
    present = targets > 0
    counts = np.zeros((group_of_track.max() + 1, targets.shape[1]), np.float32)
    np.add.at(counts, group_of_track, present)
    sizes, weights = np.bincount(group_of_track), 1 / np.maximum(present.sum(axis=0), 1)
    dealt, dealt_sizes = np.zeros((n_folds, targets.shape[1])), np.zeros(n_folds)
    fold_of_group = np.zeros(len(sizes), int)
    shuffled = rng.permutation(len(sizes))
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        crowding = dealt @ (counts[group] * weights) + dealt_sizes / len(groups) * 1e-3
        fold_of_group[group] = fold = np.argmin(crowding)
        dealt[fold] += counts[group]
        dealt_sizes[fold] += sizes[group]
    return [fold_of_group[group_of_track] == fold for fold in np.flatnonzero(dealt_sizes)]


def _artist_groups(targets: FloatArray, links: Links) -> IntArray:
    """Whole artists, if most labels have enough of those. Otherwise only copies stay together."""
    groups = find_groups(*links)
    if np.median([len(set(groups[column > 0])) for column in targets.T]) < MIN_ARTISTS_PER_LABEL:
        return find_groups(links.audio_ids)
    return groups


def guard_folds(targets: FloatArray, links: Links) -> list[BoolArray]:
    """Masks that cover the tracks once. They have their own seed, so a guard changes no other result."""
    return deal_folds(targets, _artist_groups(targets, links), N_FOLDS["artist"], np.random.default_rng(0))


def hold_out(targets: FloatArray, links: Links, rng: np.random.Generator) -> list[BoolArray]:
    """Disjoint masks of tracks on which to stop early and calibrate: a ninth, or a fifth of a small dataset.

    They hold whole artists, if most labels have enough of those. No mask takes all of a label's tracks.
    """
    groups = _artist_groups(targets, links)
    single_labels = (np.count_nonzero(targets, axis=1) == 1).all()
    wanted = MIN_HELD_OUT_TRACKS if single_labels else MIN_HELD_OUT_TRACKS_FOR_TAGS
    masks: list[BoolArray] = []
    for mask in deal_folds(targets, groups, int(np.clip(len(targets) // MIN_HELD_OUT_TRACKS, 5, 9)), rng):
        lost = ~targets[~mask].any(axis=0)
        mask &= ~np.isin(groups, groups[targets[:, lost].any(axis=1)])
        if mask.any() and not mask.all():
            masks.append(mask)
        if sum(map(np.count_nonzero, masks)) >= 0.8 * wanted:
            break
    if not masks:
        raise AudiotagError("too few different tracks to hold any out; add more to each label")
    return masks


def cross_validation(n_folds: int, targets: FloatArray, links: Links, rng: np.random.Generator) -> list[Fold]:
    """Each track is tested once, together with those linked to it."""
    tests = deal_folds(targets, find_groups(*links), n_folds, rng)
    if len(tests) < 2:
        raise AudiotagError("all tracks share an artist or their audio, so none can be set aside for testing")
    if len(tests) < n_folds:
        log.warning("There are only enough different tracks or artists for %d folds", len(tests))
    folds = []
    for test in tests:
        rest = np.flatnonzero(~test)
        folds.append(Fold(rest, hold_out(targets[rest], links.take(rest), rng), np.flatnonzero(test)))
    return folds


def given_fold(
    split: Split, positions: Sequence[int], targets: FloatArray, links: Links, rng: np.random.Generator
) -> Fold:
    """A dataset's own split, for the tracks at these `positions` in it. Its validation part is optional."""
    train, valid, test = (np.isin(positions, part) for part in (split.train, split.valid, split.test))
    if not (train.any() and test.any()):
        raise AudiotagError(f"none of this split's {'test' if train.any() else 'training'} tracks is here")
    rest = np.flatnonzero(train | valid)
    held_outs = [valid[rest]] if valid.any() else hold_out(targets[rest], links.take(rest), rng)
    return Fold(rest, held_outs, np.flatnonzero(test))
