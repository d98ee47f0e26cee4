"""From the labels that a dataset gives to the columns that a classifier learns."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from audiotag.errors import AudiotagError, log
from audiotag.learning.tagger import SEPARATORS, Label
from audiotag.plugin import Corpus, FloatArray, IntArray, LabelKind, TargetKind, Track

VIRTUAL_TAG_COUNT = 0.1
"""Every track gets this much of an extra tag, so that one without tags has a distribution too."""
MIN_TRACKS_PER_LABEL = 2
MAX_LABELS = 2_000


@functools.lru_cache(maxsize=4096)
def label_key(name: str) -> str:
    """Equal for spellings of one label: `Hip-Hop`, `hip hop` and `hiphop`."""
    return re.sub(r"[\s_-]+", "", SEPARATORS.sub("", unicodedata.normalize("NFKC", name))).casefold()


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """Each name -> the commonest spelling of its label, with `-` for what a label may not hold."""
    by_key: dict[str, str] = {}
    counted = Counter(names)
    for name, _ in counted.most_common():
        parts = (" ".join(part.split()) for part in SEPARATORS.split(name.encode(errors="replace").decode()))
        by_key.setdefault(label_key(name), "-".join(filter(None, parts)))
    return {name: by_key[label_key(name)] for name in counted}


def name_some(names: Sequence[str], most: int = 8) -> str:
    """A list for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


@dataclass(frozen=True)
class Vocabulary:
    """A dataset's labels, with their spellings merged, in alphabetical order."""

    labels: Sequence[Label]
    kind: TargetKind
    column_of: dict[str, int]
    """For each spelling in the dataset."""

    @classmethod
    def of(cls, corpus: Corpus, kind: LabelKind | None = None, min_tracks: int = 1) -> Vocabulary:
        """`kind` overrides the dataset's kinds. Labels of under `min_tracks` are dropped, with a note."""
        given = [name for track in corpus.tracks for name, weight in track.labels.items() if weight > 0]
        spelt = {name: usual for name, usual in usual_spellings(given).items() if usual}
        counts = Counter(spelt[name] for name in given if name in spelt)
        if rare := sorted(name for name, count in counts.items() if count < min_tracks):
            log.warning("Left out labels with fewer than %d tracks: %s", min_tracks, name_some(rare))
        kinds = {spelt[name]: its_kind for name, its_kind in corpus.label_kinds.items() if name in spelt}
        names = sorted(counts.keys() - set(rare), key=str.casefold)
        if len(names) > MAX_LABELS:
            raise AudiotagError(f"the dataset has {len(names):,} labels, and the limit is {MAX_LABELS:,}")
        columns = {name: column for column, name in enumerate(names)}
        labels = [Label(name, kind or kinds.get(name, "genre")) for name in names]
        return cls(
            labels, corpus.kind, {name: columns[usual] for name, usual in spelt.items() if usual in columns}
        )

    def targets(self, tracks: Sequence[Track]) -> FloatArray:
        """-> (n_tracks, n_labels), and for "frequency" one more column: the virtual tag."""
        counts = np.zeros((len(tracks), len(self.labels)), np.float32)
        for row, track in zip(counts, tracks, strict=True):
            for name, weight in track.labels.items():
                if name in self.column_of and weight > 0:
                    row[self.column_of[name]] += weight
        if self.kind != "frequency":
            return np.sign(counts)
        counts = np.pad(counts, ((0, 0), (0, 1)), constant_values=VIRTUAL_TAG_COUNT)
        shares: FloatArray = counts / counts.sum(axis=1, keepdims=True)
        return shares

    def usable(self, targets: FloatArray) -> IntArray:
        """The tracks to learn from. Having no tag is a target too; having no class is not."""
        return np.flatnonzero(targets.any(axis=1) | (self.kind != "label"))

    def check_learnable(self, targets: FloatArray) -> None:
        """Refuse targets in which there is nothing to tell apart."""
        if len(targets) and (targets != targets[0]).any():
            return
        found = [label.name for label, column in zip(self.labels, targets.T, strict=False) if column.any()]
        raise AudiotagError(
            f"the dataset has {f'only one class ({name_some(found)})' if found else 'no usable label'}; "
            f"training needs two labels or more, each with at least {MIN_TRACKS_PER_LABEL} readable tracks"
        )
