"""From a tagger's probabilities to the labels that it stands by. When in doubt, none."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from audiotag.errors import UsageError, log
from audiotag.learning.labels import label_key
from audiotag.learning.tagger import SEPARATORS, Tagger
from audiotag.options import listed
from audiotag.plugin import BoolArray, FloatArray, LabelKind


class Scored(NamedTuple):
    """A label and its probability."""

    label: str
    score: float
    kind: LabelKind


@dataclass(frozen=True)
class Choice:
    """Accepted labels, best first."""

    genres: tuple[Scored, ...] = ()
    tags: tuple[Scored, ...] = ()
    veto: str = ""
    """What the audio seems to be, if the tagger holds that it is not music."""


def renamed(tagger: Tagger, rename: Mapping[str, str]) -> list[str]:
    """Each label's name in the user's words. All are renamed at once, so two labels can swap names."""
    for old, new in rename.items():
        if not new.strip() or SEPARATORS.search(new):
            raise UsageError(f"cannot rename {old!r} to {new!r}: a label is text without / , or ;")
    new_names = {label_key(old): new.strip() for old, new in rename.items()}
    return [new_names.get(label_key(label.name), label.name) for label in tagger.labels]


class Chooser:
    """Applies thresholds, vetoes, contradictions and the user's vocabulary."""

    def __init__(
        self,
        tagger: Tagger,
        *,
        threshold: float | None = None,
        max_genres: int = 2,
        max_tags: int | None = None,
        rename: Mapping[str, str] | None = None,
        block: Iterable[str] = (),
    ) -> None:
        if threshold is not None and not 0 <= threshold <= 1:
            raise UsageError(f"threshold must lie between 0 and 1, not {threshold}")
        if max_tags is not None and max_tags < 0:
            raise UsageError(f"max_tags must not be negative, as {max_tags} is")
        self.tagger = tagger
        self._max_genres, self._max_tags = max_genres, max_tags
        labels = tagger.labels
        self.is_genre: BoolArray = np.array([label.kind == "genre" for label in labels])
        self.is_veto = np.array([label.kind == "veto" for label in labels])
        self.thresholds = np.array([label.threshold for label in labels])
        if threshold is not None:
            self.thresholds[~self.is_veto] = threshold
        self._names = renamed(tagger, rename or {})
        own_names = [label.name for label in labels]
        for name in rename or ():
            self._find(name, "rename", own_names)
        for name in listed(block):
            self.thresholds[self._find(name, "block", own_names, self._names)] = np.inf
        self._rivals = [
            {rival for group in tagger.exclusive if label.name in group for rival in group}
            for label in labels
        ]

    def _find(self, name: str, purpose: str, *vocabularies: list[str]) -> list[int]:
        """The labels that any of the vocabularies calls so. If there is none, the user is warned."""
        found = [
            index
            for names in vocabularies
            for index, candidate in enumerate(names)
            if label_key(candidate) == label_key(name) and not self.is_veto[index]
        ]
        if not found:
            log.warning(f"{purpose}: the tagger {self.tagger.name} has no label {name!r}")
        return found

    def is_vetoed(self, scores: FloatArray) -> BoolArray:
        """(..., n_labels) -> (...)."""
        return np.asarray(((scores >= self.thresholds) & self.is_veto).any(axis=-1))

    def choose(self, scores: FloatArray) -> Choice:
        """`scores` is (n_labels,)."""
        passing = np.flatnonzero(scores >= self.thresholds)
        accepted: dict[str, Scored] = {}
        ruled_out: set[str] = set()
        for index in passing[np.argsort(-scores[passing], kind="stable")].tolist():
            label, name = self.tagger.labels[index], self._names[index]
            if label.kind == "veto":
                return Choice(veto=label.name)
            if label.name not in ruled_out:
                accepted.setdefault(name, Scored(name, float(scores[index]), label.kind))
                ruled_out |= self._rivals[index]
        genres = [scored for scored in accepted.values() if scored.kind == "genre"]
        tags = [scored for scored in accepted.values() if scored.kind != "genre"]
        return Choice(tuple(genres[: self._max_genres]), tuple(tags[: self._max_tags]))
