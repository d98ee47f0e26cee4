"""Windows Media attributes, which three kinds of ASF header object hold in two layouts."""

import struct

from audiotag.metadata.dialects import Dialect, Entry, make_entry
from audiotag.metadata.policy import Values
from audiotag.metadata.source import Unwritable, little, require

EXTENDED, METADATA, LIBRARY = range(3)
_TEXT = 0
_MAX_SHORT = 0xFFFF
_PART = "WMA header"
_KEYS = {
    "genre": "WM/Genre",
    "mood": "WM/Mood",
    "tags": "AUDIOTAG_TAGS",
    "audiotag": "AUDIOTAG",
    "title": "Title",
    "artist": "Author",
    "album": "WM/AlbumTitle",
    "album_artist": "WM/AlbumArtist",
}


def _parts(data: bytes, at: int, home: int) -> tuple[range, int, range]:
    """(name, type, value) of the attribute at an offset."""
    if home == EXTENDED:
        name = range(at + 2, at + 2 + little(data, at, 2))
        start = name.stop + 4
        return name, little(data, name.stop, 2), range(start, start + little(data, start - 2, 2))
    name = range(at + 12, at + 12 + little(data, at + 4, 2))
    return name, little(data, at + 6, 2), range(name.stop, name.stop + little(data, at + 8))


def utf16(data: bytes) -> str:
    return data.decode("utf-16-le", "replace").rstrip("\0")


class _Wm(Dialect):
    """A raw entry is one byte for the kind of object that holds it, then the attribute."""

    name = "ASF"
    single_genre = True  # of a repeated attribute, FFmpeg shows the last and other readers the first
    joined = ("mood", "tags")

    def decode(self, raw: bytes) -> Entry:
        name, kind, value = _parts(raw, 1, raw[0])
        if (field := self.fields.get(utf16(raw[name.start : name.stop]).lower())) is None:
            return Entry(raw)
        text = utf16(raw[value.start :]) if kind == _TEXT else "\ufffd"
        return make_entry(raw, field, [text], joined=field in self.joined)

    def encode(self, key: str, texts: Values) -> list[bytes]:
        name, *values = (f"{text}\0".encode("utf-16-le") for text in (key, *texts))
        if max(map(len, values)) > _MAX_SHORT:
            raise Unwritable("the labels are too long for a WMA field")
        head = struct.pack("<BH", EXTENDED, len(name)) + name
        return [head + struct.pack("<HH", _TEXT, len(value)) + value for value in values]


WM = _Wm(_KEYS)


def parse_attributes(body: bytes, home: int) -> tuple[list[Entry], bytes]:
    """The attributes in an object's body, and what follows them."""
    require(len(body) >= 2, _PART)
    entries, at = [], 2
    for _ in range(little(body, 0, 2)):
        stop = _parts(body, at, home)[2].stop
        require(stop <= len(body), _PART)
        entries.append(WM.decode(bytes([home]) + body[at:stop]))
        at = stop
    return entries, body[at:]


def render_attributes(entries: list[Entry], home: int) -> bytes:
    attributes = [entry.raw[1:] for entry in entries if entry.raw[0] == home]
    if len(attributes) > _MAX_SHORT:
        raise Unwritable("its header has no room for more fields")
    return struct.pack("<H", len(attributes)) + b"".join(attributes)
