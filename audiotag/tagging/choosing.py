"""From a tagger's probabilities to the labels that it stands by. When in doubt, none."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from audiotag.errors import UsageError, log
from audiotag.learning.tagger import SEPARATORS, Tagger
from audiotag.plugin import BoolArray, FloatArray, LabelKind

STANDARD_ERRORS = 1.0
"""How far every score may move against the first genre, without changing it, for listening to stop."""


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
        self._is_veto = np.array([label.kind == "veto" for label in labels])
        self._thresholds = np.array([label.threshold for label in labels])
        if threshold is not None:
            self._thresholds[~self._is_veto] = threshold
        self._names = [label.name for label in labels]
        for old, new in (rename or {}).items():
            if not new.strip() or SEPARATORS.search(new):
                raise UsageError(f"cannot rename {old!r} to {new!r}: a label is text without / , or ;")
            for index in self._find(old, "rename"):
                self._names[index] = new.strip()
        for name in block:
            self._thresholds[self._find(name, "block")] = np.inf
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

    def name(self, index: int) -> str:
        """A label, in the user's words."""
        return self._names[index]

    def is_vetoed(self, scores: FloatArray) -> BoolArray:
        """(..., n_labels) -> (...)."""
        return np.asarray(((scores >= self._thresholds) & self._is_veto).any(axis=-1))

    def choose(self, scores: FloatArray) -> Choice:
        """`scores` is (n_labels,)."""
        passing = np.flatnonzero(scores >= self._thresholds)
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

    def _first(self, scores: FloatArray) -> int:
        """The best accepted genre (or tag, for a tagger without genres), or -1."""
        passing = (scores >= self._thresholds) & (self.is_genre if self.is_genre.any() else True)
        return int(np.where(passing, scores, -1).argmax()) if passing.any() else -1

    def settled(self, frames: Sequence[FloatArray]) -> bool:
        """Whether more windows are unlikely to change the first genre, or the lack of one.

        Leaving out each window in turn (the jackknife) gives every score's standard error.
        """
        n_windows = len(frames[0])
        others = np.nonzero(~np.eye(n_windows, dtype=bool))[1].reshape(n_windows, -1)
        trials = self.tagger.predict([[each[kept] for each in frames] for kept in others])
        scores = trials.mean(axis=0)
        doubt = STANDARD_ERRORS * np.sqrt(n_windows - 1) * trials.std(axis=0)
        if self.is_vetoed(scores + doubt):
            return bool(self.is_vetoed(scores - doubt))
        first = self._first(scores)
        return self._first(np.where(np.arange(len(scores)) == first, scores - doubt, scores + doubt)) == first
