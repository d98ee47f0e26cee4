"""From a tagger's probabilities to the labels that it stands by. When in doubt, none."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from audiotag.errors import UsageError, log
from audiotag.learning.tagger import SEPARATORS, Tagger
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
        self._names = [label.name for label in labels]
        for old, new in (rename or {}).items():
            if not new.strip() or SEPARATORS.search(new):
                raise UsageError(f"cannot rename {old!r} to {new!r}: a label is text without / , or ;")
            for index in self._find(old, "rename"):
                self._names[index] = new.strip()
        for name in block:
            self.thresholds[self._find(name, "block")] = np.inf
        self._rivals = [
            {rival for group in tagger.exclusive if label.name in group for rival in group}
            for label in labels
        ]

    def _find(self, name: str, purpose: str) -> list[int]:
        wanted = name.strip().casefold()
        found = [
            index
            for index, label in enumerate(self.tagger.labels)
            if wanted in (label.name.casefold(), self._names[index].casefold()) and label.kind != "veto"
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
