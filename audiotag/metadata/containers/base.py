"""What every file format provides: its tag, a new file with another tag, and a check of that file."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from itertools import zip_longest
from typing import Any, Self

from audiotag.metadata.dialects import Dialect, Entry, values_of
from audiotag.metadata.policy import FIELDS, RECORD, Values
from audiotag.metadata.source import Piece, Source

Layout = list[int]
"""What a format needs, besides the entries, to rebuild a tag byte for byte. Empty if there was no tag.

Layouts are stored in the undo journal, so their meaning in each format is fixed.
"""

NEW_PADDING_BYTES = 1024
_INHERITED = ("title", "artist", "album", "album_artist", "year", "track", "comment", "genre", "mood")


def fit_padding(padding: int, growth: int, at_least: int = 0) -> int:
    """The padding that leaves the audio where it is, or else fresh padding."""
    return padding - growth if padding - growth >= at_least else NEW_PADDING_BYTES


class Container(ABC):
    """One parsed file. The constructor raises Unwritable if not even the tags can be read."""

    dialect: Dialect
    inherits = True
    """Players that find our tag stop reading the others."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.stored: list[Entry] = []
        """The entries of the one tag that we write."""
        self.other_tags: list[list[Entry]] = []
        """Tags that are read but never written, the more reliable first."""
        self.layout: Layout = []
        self.obstacle: str | None = None
        """Why the file, though readable, cannot be written."""

    @cached_property
    def entries(self) -> list[Entry]:
        """The entries that an edit starts from: those stored, or else copies of what a new tag would hide."""
        if self.stored or not self.inherits:
            return self.stored
        return [entry for field in _INHERITED for entry in self.dialect.entries(field, self.elsewhere(field))]

    def elsewhere(self, field: str) -> Values:
        """A field's values in the first of the other tags that has any."""
        return next(filter(None, (values_of(tag, field) for tag in self.other_tags)), ())

    def add_duplicate(self, entries: list[Entry]) -> None:
        """Note a further tag of the kind that we write. Players disagree on which one counts."""
        self.other_tags.append(entries)
        if any(entry.field in (*FIELDS, RECORD) and entry.values for entry in entries):
            self.obstacle = "it has a second tag with its own genre or mood, which some players would show"

    def arranged(self, entries: list[Entry]) -> list[Entry]:
        """The entries in the order in which this format must store them."""
        return entries

    @abstractmethod
    def render(self, entries: list[Entry], layout: Layout | None = None) -> Iterable[Piece]:
        """The whole file with these entries in its tag; in a given layout, if it is being restored."""

    @abstractmethod
    def untouched(self) -> Iterable[Piece]:
        """All but the tag's entries and padding, with sizes and offsets made independent of those."""

    @abstractmethod
    def tags_by_mutagen(self) -> Any:
        """The tag as an independent reader sees it."""

    def matches(self, copy: Self) -> bool:
        """Whether the copy has the same audio and structure, byte for byte."""
        return self._same_bytes(self.untouched(), copy, copy.untouched())

    def _same_bytes(self, mine: Iterable[Piece], copy: Self, theirs: Iterable[Piece]) -> bool:
        return all(a == b for a, b in zip_longest(self.source.chunks(mine), copy.source.chunks(theirs)))
