"""How each kind of tag stores its fields, whatever file it lies in.

A tag is a list of entries. Each keeps its raw bytes, so one that is not ours is written back exactly as it
was read, even if it is malformed or in an unknown encoding.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from audiotag.metadata.policy import Values


class Entry(NamedTuple):
    """One frame, comment, item or attribute."""

    raw: bytes
    field: str | None = None
    """Our name for it; None if it is of no interest."""
    values: Values = ()


def values_of(entries: Iterable[Entry], field: str) -> Values:
    return tuple(value for entry in entries if entry.field == field for value in entry.values)


def make_entry(raw: bytes, field: str, texts: Iterable[str], *, joined: bool = False) -> Entry:
    if joined:
        texts = (part.strip() for text in texts for part in text.split(";"))
    return Entry(raw, field, tuple(text for text in texts if text))


def numbered_genre(number: int) -> Values:
    """The name of an ID3v1 genre number, if it has one."""
    from mutagen.id3 import TCON

    return (TCON.GENRES[number],) if 0 <= number < len(TCON.GENRES) else ()


class Dialect(ABC):
    """A kind of tag. Raw entries can move between tags whose dialects have the same name."""

    name: str
    single_genre = False
    joined: Values = ("tags",)
    """Fields stored as one text, "a; b", since readers would show just one of several values."""

    def __init__(self, keys: Mapping[str, str]) -> None:
        self.keys = keys
        """Our name of each field -> the dialect's."""
        self.fields = {key.lower(): field for field, key in self.keys.items()}

    def entries(self, field: str, values: Values) -> list[Entry]:
        """The entries that store a field's values."""
        if not values:
            return []
        texts = ("; ".join(values),) if field in self.joined else values
        return [self.decode(raw) for raw in self.encode(self.keys[field], texts)]

    @abstractmethod
    def decode(self, raw: bytes) -> Entry: ...

    @abstractmethod
    def encode(self, key: str, texts: Values) -> list[bytes]: ...
