"""APEv2, as in WavPack, Monkey's Audio and Musepack, and on some MP3s."""

import struct
from dataclasses import dataclass, field

from audiotag.metadata.dialects import Dialect, Entry, make_entry
from audiotag.metadata.policy import Values
from audiotag.metadata.source import Source, check_count, little, require

MAGIC = b"APETAGEX"
_BLOCK = struct.Struct("<8s4I8s")  # header and footer: magic, version, size, count, flags, reserved
_HAS_HEADER, _IS_HEADER = 1 << 31, 1 << 29
_PART = "APEv2 tag"
_KEYS = {
    "genre": "GENRE",
    "mood": "MOOD",
    "tags": "AUDIOTAG_TAGS",
    "audiotag": "AUDIOTAG",
    "title": "Title",
    "artist": "Artist",
    "album": "Album",
    "album_artist": "Album Artist",
    "year": "Year",
    "track": "Track",
    "comment": "Comment",
}


class _Ape(Dialect):
    """A raw entry is an item without its size: flags, key, NUL, value."""

    name = "APEv2"

    def decode(self, raw: bytes) -> Entry:
        key_end = raw.index(0, 4)
        key = raw[4:key_end].decode("latin-1").lower()
        field = self.fields.get("album artist" if key in ("albumartist", "album_artist") else key)
        if field is None:
            return Entry(raw)
        texts = raw[key_end + 1 :].decode(errors="replace").split("\0")
        return make_entry(raw, field, texts, joined=field in self.joined)

    def encode(self, key: str, texts: Values) -> list[bytes]:
        return [bytes(4) + "\0".join((key, *texts)).encode()]


APE = _Ape(_KEYS)


@dataclass
class ApeTag:
    """An APE tag. The defaults describe a new one."""

    span: range
    version: int = 2000
    flags: int = _HAS_HEADER
    entries: list[Entry] = field(default_factory=list)
    tail: bytes = b""

    @classmethod
    def read(cls, source: Source, end: int) -> ApeTag | None:
        """The tag that ends at an offset, if one does."""
        footer = source.peek(end - _BLOCK.size, _BLOCK.size)
        if not footer.startswith(MAGIC):
            return None
        _, version, size, n_items, flags, _ = _BLOCK.unpack(footer)
        start = end - size
        body = source.read(start, size - _BLOCK.size, _PART)
        require(10 * n_items <= len(body), _PART)
        check_count(range(n_items))
        if flags & _HAS_HEADER:
            start -= _BLOCK.size
            require(source.peek(start, len(MAGIC)) == MAGIC, _PART)
        entries, at = [], 0
        for _ in range(n_items):
            key_end = body.find(0, at + 8)
            stop = key_end + 1 + little(body, at)
            require(key_end > 0 and stop <= len(body), _PART)
            entries.append(APE.decode(body[at + 4 : stop]))
            at = stop
        return cls(range(start, end), version, flags, entries, body[at:])

    def render(self, entries: list[Entry]) -> bytes:
        items = (struct.pack("<I", len(e.raw) - e.raw.index(0, 4) - 1) + e.raw for e in entries)
        body = b"".join(items) + self.tail

        def block(flags: int) -> bytes:
            return _BLOCK.pack(MAGIC, self.version, len(body) + _BLOCK.size, len(entries), flags, b"")

        return (
            (block(self.flags | _IS_HEADER) if self.flags & _HAS_HEADER else b"") + body + block(self.flags)
        )
