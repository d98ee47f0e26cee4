"""Vorbis comments, as in FLAC, Ogg Vorbis and Opus."""

import struct
from typing import NamedTuple

from audiotag.metadata.dialects import Dialect, Entry, make_entry
from audiotag.metadata.policy import Values
from audiotag.metadata.source import check_count, little, require

_PART = "Vorbis comment block"
_KEYS = {
    "genre": "GENRE",
    "mood": "MOOD",
    "tags": "AUDIOTAG_TAGS",
    "audiotag": "AUDIOTAG",
    "title": "TITLE",
    "artist": "ARTIST",
    "album": "ALBUM",
    "album_artist": "ALBUMARTIST",
    "year": "DATE",
    "track": "TRACKNUMBER",
    "comment": "COMMENT",
}


class _Vorbis(Dialect):
    name = "Vorbis"

    def decode(self, raw: bytes) -> Entry:
        key, _, value = raw[:64].partition(b"=")
        field = self.fields.get(key.decode("latin-1").lower().replace("album artist", "albumartist"))
        if field is None:
            return Entry(raw)
        text = (value + raw[64:]).decode(errors="replace")
        return make_entry(raw, field, [text], joined=field in self.joined)

    def encode(self, key: str, texts: Values) -> list[bytes]:
        return [f"{key}={text}".encode() for text in texts]


VORBIS = _Vorbis(_KEYS)


class Comments(NamedTuple):
    """A comment block."""

    vendor: bytes
    entries: list[Entry]
    tail: bytes
    """The framing bit, padding, or an encoder's own data."""

    @classmethod
    def parse(cls, block: bytes) -> Comments:
        at = 4 + little(block) + 4
        require(at <= len(block), _PART)
        vendor, n_entries = block[4 : at - 4], range(little(block, at - 4))
        require(4 * len(n_entries) <= len(block), _PART)
        check_count(n_entries)
        entries = []
        for _ in n_entries:
            start, at = at + 4, at + 4 + little(block, at)
            require(at <= len(block), _PART)
            entries.append(VORBIS.decode(block[start:at]))
        return cls(vendor, entries, block[at:])

    def render(self, entries: list[Entry]) -> bytes:
        head = struct.pack("<I", len(self.vendor)) + self.vendor + struct.pack("<I", len(entries))
        return b"".join([head, *(struct.pack("<I", len(e.raw)) + e.raw for e in entries), self.tail])
