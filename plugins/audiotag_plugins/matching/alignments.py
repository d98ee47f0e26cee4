"""The hypothesis that every stage refines: this original lies over the query like so."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class Alignments:
    """Parallel arrays. The original's moment `original_s` sounds at `query_s` in the query."""

    original: NDArray[np.intp]
    original_s: Doubles  # on the catalogue's time axis
    query_s: Doubles
    cents: Doubles  # above the original
    speed: Doubles  # over 1 is faster than the original
    score: Doubles
    start_s: Doubles  # of the stretch that matches, from `original_s`, in the original's time
    end_s: Doubles

    def __len__(self) -> int:
        return len(self.original)

    def __getitem__(self, which: slice | list[int] | NDArray[np.bool_] | NDArray[np.intp]) -> Alignments:
        return Alignments(*(getattr(self, field.name)[which] for field in fields(self)))

    @staticmethod
    def join(parts: Sequence[Alignments]) -> Alignments:
        names = [field.name for field in fields(Alignments)]
        return Alignments(*(np.concatenate([getattr(p, name) for p in parts]) for name in names))

    def best(self, count: int, per_original: int) -> Alignments:
        """The highest scores, best first, with room left for other originals."""
        by_score = np.argsort(-self.score, kind="stable")
        grouped = np.argsort(self.original[by_score], kind="stable")
        original = self.original[by_score[grouped]]
        place = np.arange(len(self)) - np.searchsorted(original, original)
        return self[by_score[np.sort(grouped[place < per_original])[:count]]]

    @property
    def turntable_speed(self) -> Doubles:
        """The speed at which plain resampling would give this change of pitch."""
        return np.exp2(self.cents / 1200)
