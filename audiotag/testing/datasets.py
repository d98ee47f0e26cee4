"""The contract of a dataset."""

import contextlib
import math
import tempfile
from pathlib import Path
from typing import get_args

from audiotag.learning.splits import N_FOLDS
from audiotag.plugin import AudiotagError, Corpus, Dataset, LabelKind, TargetKind, no_progress
from audiotag.registry import Plugin
from audiotag.testing.common import require


def check_dataset(plugin: Plugin[Dataset], data: Path | None) -> None:
    """Raise AssertionError unless the dataset in `data` is as the core expects, its own splits included."""
    dataset = plugin.impl
    require(isinstance(dataset, Dataset), plugin, "its class must derive from audiotag.plugin.Dataset")
    require(plugin.spec.credit, plugin, "its spec needs a credit: who made the data, and on what terms")
    corpus = dataset.load(data, no_progress)
    require(isinstance(corpus, Corpus) and corpus.tracks, plugin, "load must return a Corpus with tracks")
    repeatable = list(corpus.tracks) == list(dataset.load(data, no_progress).tracks)
    require(repeatable, plugin, "two loads give other tracks, or another order")
    require(corpus.kind in get_args(TargetKind), plugin, f"its kind must be one of {get_args(TargetKind)}")
    kinds = set(corpus.label_kinds.values())
    require(kinds <= set(get_args(LabelKind)), plugin, f"label kinds must be among {get_args(LabelKind)}")
    _check_tracks(plugin, corpus)
    if corpus.kind != "samples":
        _check_splits(plugin, corpus)
    if data is not None:
        with tempfile.TemporaryDirectory() as empty, contextlib.suppress(AudiotagError):
            found = dataset.load(Path(empty), no_progress).tracks
            require(not found, plugin, "it found tracks in an empty folder")


def _check_tracks(plugin: Plugin[Dataset], corpus: Corpus) -> None:
    paths = {track.path for track in corpus.tracks}
    require(len(paths) == len(corpus.tracks), plugin, "a file is listed twice")
    require(any(track.labels for track in corpus.tracks), plugin, "no track has a label")
    for track in corpus.tracks:
        path = track.path
        require(isinstance(path, Path) and path.is_file(), plugin, f"{path!r} is not the Path of a file")
        for label, weight in track.labels.items():
            require(isinstance(label, str) and label.strip(), plugin, f"{path} has the label {label!r}")
            require(0 < weight < math.inf, plugin, f"{path} gives {label!r} the weight {weight}")
        require(corpus.kind != "label" or len(track.labels) <= 1, plugin, f"{path} has several labels")


def _check_splits(plugin: Plugin[Dataset], corpus: Corpus) -> None:
    require(corpus.default_split in {*corpus.splits, *N_FOLDS}, plugin, "its default split does not exist")
    indexes = set(range(len(corpus.tracks)))
    for name, load_split in corpus.splits.items():
        split = load_split()
        parts = (split.train, split.valid, split.test)
        used = [index for part in parts for index in part]
        require(len(split.train) and len(split.test), plugin, f"split {name} lacks training or test tracks")
        require(len(set(used)) == len(used), plugin, f"split {name} uses a track twice")
        require(set(used) <= indexes, plugin, f"split {name} has an index past the tracks")
