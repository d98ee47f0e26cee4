"""The contract of a retriever: the model that ranks originals for a query. Imports no numerical library.

The core describes each original, has the retriever pack groups of descriptions into shards of
arrays, and stores those. It alone decides when shards are written, merged and dropped.
"""

from __future__ import annotations  # so that inspect.signature works without numpy

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from audiotag.plugin import BoolArray, FloatArray

type Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Placement:
    """One excerpt of an original, and each place where the query plays it."""

    original_start_s: float
    length_s: float
    """In the original. One pass lasts `length_s / speed` in the query."""
    semitones: float
    """Above 0, the query is higher than the original."""
    speed: float
    """Above 1, the query is faster than the original."""
    query_starts_s: tuple[float, ...]
    """One or more, in rising order."""

    @property
    def query_length_s(self) -> float:
        return self.length_s / self.speed


@dataclass(frozen=True)
class Candidate:
    """An original that a retriever puts forward."""

    shard: int
    position: int
    """Its place among the descriptions that were packed into that shard."""
    score: float
    confident: bool = False
    placements: tuple[Placement, ...] = ()
    """The best first. Empty if the retriever does not say where."""


@dataclass(frozen=True)
class Shard:
    """What `Retriever.pack` returned, read-only and perhaps memory-mapped."""

    arrays: Arrays
    wanted: BoolArray
    """One for each original. False for those not to return: deleted ones, and the query itself."""


class Retriever(ABC):
    """Ranks originals for a query."""

    @property
    @abstractmethod
    def default_features(self) -> Sequence[str]:
        """The features to use when the user names none."""

    @property
    def describes_by(self) -> Literal["vector", "frames"]:
        """What stands for a track: one (n_values,) vector from the summary or the encoders, or else the
        (n_frames, size) frames of the one default feature, which the user then cannot change."""
        return "vector"

    @property
    def query_rate_hz(self) -> int | None:
        """If set, `search` gets the query as mono audio at this rate, and not as a description."""
        return None

    @property
    def decides(self) -> bool:
        """Whether candidates are ever confident. If not, results are shown as "sounds like"."""
        return False

    @property
    def layout(self) -> str:
        """Names whatever decides the result of `pack`: a revision, and any options that matter to it.
        Each layout has its own index; the other options may change from one search to the next."""
        return "1"

    def load(self, description: FloatArray) -> float:
        """The part of a shard that this original fills. A shard's originals add up to 1 at most."""
        return description.size / 2**26

    @abstractmethod
    def pack(self, descriptions: Sequence[FloatArray]) -> Arrays:
        """One or more originals -> numeric arrays, under names that are Python identifiers."""

    @abstractmethod
    def unpack(self, arrays: Arrays, position: int) -> FloatArray:
        """A description that, packed again, is found just as well. Shards are merged through this."""

    @abstractmethod
    def search(
        self, shards: Sequence[Shard], query: FloatArray, top: int, threads: int = 1
    ) -> list[Candidate]:
        """The `top` best originals, and any further confident ones; best first, each once."""
