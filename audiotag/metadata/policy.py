"""Whose values are whose, and what a write would change. Nothing here touches a file."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple, Self, get_args

from audiotag.errors import UsageError

Values = tuple[str, ...]
Existing = Literal["keep", "merge", "replace"]

FIELDS = ("genre", "mood", "tags")
"""The fields that hold labels. "tags" lists every accepted label."""
RECORD = "audiotag"
"""The fourth field: which tagger wrote the others, and exactly which values it added."""
RECORD_VERSION = 1

_PLACEHOLDERS = frozenset({"", "other", "unknown", "unknowngenre", "none", "nogenre", "genre", "default"})
_NO_ARTIST = frozenset({"", "various", "variousartists", "va", "unknown", "unknownartist", "artist"})
_SEPARATORS = re.compile("[/,;]")
_NOT_IN_LABELS = re.compile(r"[/,;\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")


@dataclass(frozen=True, slots=True)
class FileTags:
    """What one file's tags say."""

    title: str = ""
    artist: str = ""
    album: str = ""
    album_artist: str = ""
    genre: Values = ()
    mood: Values = ()
    tags: Values = ()
    audiotag: Values = ()
    genre_elsewhere: Values = ()
    """From tags that are read but never written: ID3v1, RIFF INFO, APEv2 on an MP3."""
    mood_elsewhere: Values = ()
    single_genre: bool = False
    """The genre field has no good way to hold two values."""
    unwritable: str | None = None
    """Why the file cannot be tagged without harm."""

    @property
    def main_artist(self) -> str:
        """The album's artist, so that guests do not part an album; on a compilation, the track's."""
        return next((name for name in (self.album_artist, self.artist) if _key(name) not in _NO_ARTIST), "")

    @property
    def user_genres(self) -> Values:
        """Genres in any of the file's tags that are neither placeholders nor added by us."""
        ours = {_key(value) for value in read_record(self.audiotag).added.get("genre", ())}
        theirs = []
        for value in self.genre + self.genre_elsewhere:
            parts = split_value(value)  # another program may have joined several values into one
            kept = [part for part in parts if _key(part) not in ours]
            theirs += [value.strip()] if kept == parts else kept
        return _distinct(theirs)

    def to_json(self) -> str:
        """A compact form for caches; `from_json` reverses it."""
        return json.dumps({name: value for name in self.__slots__ if (value := getattr(self, name))})

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        fields.update({name: tuple(value) for name, value in fields.items() if isinstance(value, list)})
        return cls(**fields)


@dataclass(frozen=True, slots=True)
class Labels:
    """A tagger's accepted labels for one track, best first."""

    genres: Values = ()
    moods: Values = ()
    others: Values = ()
    tagger: str = ""


@dataclass(frozen=True, slots=True)
class Policy:
    """Which fields to write, and what becomes of values that are not ours."""

    existing: Existing = "keep"
    fields: Values = FIELDS
    single_value: bool = False
    """One genre and one mood, for DJ software that garbles more."""
    max_genres: int = 2

    def __post_init__(self) -> None:
        if self.existing not in get_args(Existing):
            raise UsageError(f"existing must be keep, merge or replace, not {self.existing!r}")
        if unknown := [field for field in self.fields if field not in FIELDS]:
            raise UsageError(f"unknown field {unknown[0]!r}; choose from {', '.join(FIELDS)}")
        if self.max_genres < 1:
            raise UsageError("max_genres must be at least 1")


class Change(NamedTuple):
    """One field's values before and after a write."""

    field: str
    old: Values
    new: Values


class Record(NamedTuple):
    """The contents of the AUDIOTAG field."""

    version: int
    added: dict[str, Values]


def split_value(value: str) -> list[str]:
    """The labels that players show for one value, such as "Rock/Pop"."""
    return [part.strip() for part in _SEPARATORS.split(value)]


def read_record(values: Values) -> Record:
    """A missing or mangled record claims nothing, so that every value counts as the user's."""
    if values:
        try:
            record = json.loads(values[0])
            version = int(record["v"])
            fields = FIELDS if version == RECORD_VERSION else ()
            return Record(version, {field: tuple(map(str, record.get(field, ()))) for field in fields})
        except ValueError, TypeError, KeyError, OverflowError, RecursionError:
            pass
    return Record(RECORD_VERSION, {})


def plan(tags: FileTags, labels: Labels, policy: Policy) -> tuple[Change, ...]:
    """Exactly what writing `labels` would change. Empty if there is nothing to do, or no way to do it."""
    if tags.unwritable:
        return ()
    genres, moods, others = (_spelled(group) for group in (labels.genres, labels.moods, labels.others))
    added = read_record(tags.audiotag).added
    changes = []
    for field, old, elsewhere, wanted, single in (
        ("genre", tags.genre, tags.genre_elsewhere, genres[: policy.max_genres], tags.single_genre),
        ("mood", tags.mood, tags.mood_elsewhere, moods, False),
        ("tags", tags.tags, (), _distinct(genres + moods + others), False),
    ):
        if field not in policy.fields or not wanted:
            continue
        single = single or (policy.single_value and field != "tags")
        new, ours = _decide(old, elsewhere, added.get(field, ()), wanted, policy.existing, single)
        if new != old:
            changes.append(Change(field, old, new))
            added[field] = ours
    if not changes:
        return ()
    record = {"v": RECORD_VERSION, "tagger": labels.tagger} | {f: added[f] for f in FIELDS if added.get(f)}
    text = json.dumps(record, separators=(",", ":"))
    return (*changes, Change(RECORD, tags.audiotag, (text,)))


def _decide(
    old: Values, elsewhere: Values, added: Values, wanted: Values, existing: Existing, single: bool
) -> tuple[Values, Values]:
    """One field's new values, and those among them that are ours."""
    unchanged = old, added
    ours = tuple(value for value in old if value in added)
    theirs = tuple(value for value in old if value not in added and _key(value) not in _PLACEHOLDERS)
    if single:
        wanted = wanted[:1]
    if existing == "replace":
        return wanted, tuple(value for value in wanted if value not in theirs)
    if not ours and not theirs:
        theirs = _distinct(elsewhere)
    if existing == "keep" and (theirs or ours) and (not ours or len(set(ours)) < len(set(added))):
        return unchanged  # the field is the user's, or they have corrected it
    if any("\ufffd" in value for value in theirs):
        return unchanged  # text in an unknown encoding would not survive being written again
    if single and theirs:
        return (theirs, ()) if ours else unchanged
    known = {_key(part) for value in theirs for part in (value, *split_value(value))}
    fresh = tuple(value for value in wanted if _key(value) not in known)
    return unchanged if fresh == ours else (theirs + fresh, fresh)


@lru_cache(maxsize=4096)
def _key(value: str) -> str:
    """Equal for spellings of one label: "Hip-Hop", "hip hop". Empty only for blanks and filler."""
    return re.sub(r"[\s\-_.?<>()\[\]]", "", value.casefold())


@lru_cache(maxsize=4096)
def _spelling(label: str) -> str:
    return _NOT_IN_LABELS.sub(" ", label).strip()


def _spelled(labels: Iterable[str]) -> Values:
    """Labels without the characters at which players split a value."""
    return _distinct(map(_spelling, labels))


def _distinct(values: Iterable[str]) -> Values:
    """The first spelling of each value, without placeholders."""
    first: dict[str, str] = {}
    for value in values:
        if (key := _key(value)) not in _PLACEHOLDERS:
            first.setdefault(key, value)
    return tuple(first.values())
