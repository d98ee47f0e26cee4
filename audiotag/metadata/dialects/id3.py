"""ID3v2.2, 2.3 and 2.4. A tag keeps its version, its flags and every frame that is not ours."""

import re
from dataclasses import dataclass, field

from audiotag.metadata.dialects import Dialect, Entry, make_entry
from audiotag.metadata.policy import FIELDS, RECORD, Values
from audiotag.metadata.source import Source, Unwritable, big, check_count, check_size, require

_HEADER = re.compile(rb"ID3[\2\3\4][^\xff].[\0-\x7f]{4}", re.DOTALL)
_FRAME_NAME = re.compile(rb"[A-Z0-9]{3}[A-Z0-9 \0]?")
_UNSYNCHRONISED, _EXTENDED, _FOOTER = 0x80, 0x40, 0x10
_ENCODINGS = ("latin-1", "utf-16", "utf-16-be", "utf-8")
_PART = "ID3v2 tag"

_NAMES = {  # field: (in v2.2, later)
    "genre": ("TCO", "TCON"),
    "mood": ("TXX:mood", "TXXX:mood"),
    "tags": ("TXX:AUDIOTAG_TAGS", "TXXX:AUDIOTAG_TAGS"),
    "audiotag": ("TXX:AUDIOTAG", "TXXX:AUDIOTAG"),
    "title": ("TT2", "TIT2"),
    "artist": ("TP1", "TPE1"),
    "album": ("TAL", "TALB"),
    "album_artist": ("TP2", "TPE2"),
    "year": ("TYE", "TYER"),
    "track": ("TRK", "TRCK"),
    "comment": ("COM", "COMM"),
}


class Id3(Dialect):
    """A raw entry is a frame without its size: name, flags (not in v2.2), payload."""

    def __init__(self, major: int) -> None:
        self.major = major
        self.name = f"ID3v2.{major}"
        keys = {field: names[major > 2] for field, names in _NAMES.items()}
        self.name_bytes, self.flag_bytes = (3, 0) if major == 2 else (4, 2)
        if major == 4:
            keys |= {"mood": "TMOO", "year": "TDRC"}
        else:
            self.single_genre, self.joined = True, ("mood", "tags")
        super().__init__(keys)
        # Converting a tag between versions leaves the mood under the other version's name.
        self.fields |= {"txxx:mood": "mood"} if major == 4 else {"tmoo": "mood_elsewhere"}

    def decode(self, raw: bytes) -> Entry:
        key = raw[: self.name_bytes].decode("latin-1").lower()
        custom = key in ("txx", "txxx")
        if not custom and key not in self.fields:
            return Entry(raw)
        payload = self._payload(raw)
        if payload is None:
            if self.fields.get(key) in (*FIELDS, RECORD):
                raise Unwritable("its genre or mood is in a compressed or encrypted ID3v2 frame")
            return Entry(raw)
        if key in ("com", "comm"):
            payload = payload[:1] + payload[4:]  # the language
        texts = _texts(payload)
        if custom:
            key += ":" + texts.pop(0).lower()
        elif key in ("com", "comm") and texts.pop(0):
            return Entry(raw)
        if (field := self.fields.get(key)) is None:
            return Entry(raw)
        if field == "genre":
            texts = [name for text in texts for name in _genre_names(text)]
        return make_entry(raw, field, texts, joined=custom and field != RECORD)

    def _payload(self, raw: bytes) -> bytes | None:
        """None if the frame is compressed or encrypted."""
        payload = raw[self.name_bytes + self.flag_bytes :]
        if self.major == 2:
            return payload
        flags = raw[5]
        if self.major == 3:
            return None if flags & 0xC0 else payload[bool(flags & 0x20) :]
        if flags & 0x02:
            payload = payload.replace(b"\xff\0", b"\xff")
        return None if flags & 0x0C else payload[bool(flags & 0x40) + 4 * (flags & 0x01) :]

    def encode(self, key: str, texts: Values) -> list[bytes]:
        name, _, description = key.partition(":")
        language = b"XXX" if name in ("COM", "COMM") else b""
        if description or language:
            texts = (description, *texts)
        if max("".join(texts)) <= "\xff":
            payload = b"\0" + language + "\0".join(texts).encode("latin-1")
        elif self.major == 4:
            payload = b"\3" + language + "\0".join(texts).encode()
        else:
            payload = b"\1" + language + "\0".join("\ufeff" + text for text in texts).encode("utf-16-le")
        return [name.encode() + bytes(self.flag_bytes) + payload]


DIALECTS = {major: Id3(major) for major in (2, 3, 4)}


def _texts(payload: bytes) -> list[str]:
    encoding, data = _ENCODINGS[big(payload, 0, 1) % 4], payload[1:]
    if encoding.startswith("utf-16"):
        data = data[: len(data) // 2 * 2]
    return [text.lstrip("\ufeff") for text in data.decode(encoding, "replace").split("\0")]


def _genre_names(text: str) -> list[str]:
    """Spell out genre numbers: "17" and "(17)" are Rock."""
    if len(text) > 200 or not (text.isdecimal() or text.startswith("(")):
        return [text]
    from mutagen.id3 import TCON

    return list(TCON(encoding=3, text=[text]).genres)


def synchsafe(data: bytes, at: int) -> int:
    number = big(data, at)
    return number & 0x7F | number >> 1 & 0x3F80 | number >> 2 & 0x1FC000 | number >> 3 & 0xFE00000


def _to_synchsafe(number: int) -> bytes:
    return bytes(number >> shift & 0x7F for shift in (21, 14, 7, 0))


@dataclass
class Id3Tag:
    """An ID3v2 tag. The defaults describe a new one."""

    major: int = 3
    revision: int = 0
    flags: int = 0
    extended_header: bytes = b""
    entries: list[Entry] = field(default_factory=list)
    junk: bytes = b""
    """Whatever follows the frames, if it is not all zeros."""
    padding: int = 0
    plain_sizes: bool = True
    """Frame sizes are ordinary numbers: before v2.4, and in the v2.4 tags of old iTunes."""
    n_bytes: int = 0
    obstacle: str | None = None

    @property
    def dialect(self) -> Id3:
        return DIALECTS[self.major]

    @property
    def has_footer(self) -> bool:
        return self.major == 4 and bool(self.flags & _FOOTER)

    @property
    def fixed_padding(self) -> bool:
        """The tag records its padding, may have none, or ends in bytes that we do not understand."""
        return bool(self.extended_header or self.has_footer or self.junk)

    @property
    def fixed_parts(self) -> bytes:
        """All that an edit leaves alone, apart from frames."""
        return bytes([self.major, self.revision, self.flags]) + self.extended_header + self.junk

    @classmethod
    def read(cls, source: Source, at: int) -> Id3Tag | None:
        """The tag that starts at an offset, if one does."""
        header = source.peek(at, 10)
        if not _HEADER.fullmatch(header):
            return None
        tag = cls(*header[3:6])
        body = source.read(at + 10, synchsafe(header, 6), _PART)
        tag.n_bytes = 10 + len(body) + 10 * tag.has_footer
        if tag.has_footer:
            require(source.peek(at + 10 + len(body), 10) == b"3DI" + header[3:], _PART)
        if tag.flags & _UNSYNCHRONISED and tag.major < 4:
            body = body.replace(b"\xff\0", b"\xff")
        if tag.flags & _EXTENDED:
            body = tag._take_extended_header(body)
        tag._take_frames(body)
        return tag

    def _take_extended_header(self, body: bytes) -> bytes:
        if self.major == 2:
            raise Unwritable("its ID3v2.2 tag is compressed")
        if body[:1] != b"\0":  # some taggers set the flag and write no such header
            return body
        n_bytes = synchsafe(body, 0) if self.major == 4 else 4 + big(body)
        require(6 <= n_bytes <= len(body), _PART)
        self.extended_header = body[:n_bytes]
        if body[5] & 0x20 if self.major == 4 else body[4] & 0x80:
            self.obstacle = "its ID3v2 tag carries a checksum that an edit would break"
        return body[n_bytes:]

    def _take_frames(self, body: bytes) -> None:
        self.plain_sizes = self.major < 4
        frames, rest = self._walk(body, self.plain_sizes)
        if self.major == 4 and not _is_zeros(rest):
            plain_frames, plain_rest = self._walk(body, plain_sizes=True)
            if _is_zeros(plain_rest) or len(plain_frames) > len(frames):
                frames, rest, self.plain_sizes = plain_frames, plain_rest, True
            elif len(plain_frames) == len(frames) and len(plain_rest) != len(rest):
                self.obstacle = "the frame sizes in its ID3v2 tag can be read in two ways"
        self.entries = [self.dialect.decode(frame) for frame in frames]
        if _is_zeros(rest):
            self.padding = len(rest)
        else:
            self.junk = rest
            if rest[0] and not rest.startswith(b"MP3e"):  # MP3ext pads with its own name
                self.obstacle = "its ID3v2 tag is damaged: a frame is malformed or cut off"

    def _walk(self, body: bytes, plain_sizes: bool) -> tuple[list[bytes], bytes]:
        """The raw frames, and what follows them."""
        width = self.dialect.name_bytes
        head = 2 * width + self.dialect.flag_bytes
        frames: list[bytes] = []
        at = 0
        while _FRAME_NAME.fullmatch(body, at, at + width):
            stop = at + head + (big(body, at + width, width) if plain_sizes else synchsafe(body, at + 4))
            if stop > len(body) or not (plain_sizes or body[at + 4 : at + 8].isascii()):
                break
            frames.append(body[at : at + width] + body[at + 2 * width : stop])
            check_count(frames)
            at = stop
        return frames, body[at:]

    def frames(self, entries: list[Entry]) -> bytes:
        width = self.dialect.name_bytes
        parts = []
        for entry in entries:
            n_bytes = len(entry.raw) - width - self.dialect.flag_bytes
            size = n_bytes.to_bytes(width) if self.plain_sizes else _to_synchsafe(n_bytes)
            parts += [entry.raw[:width], size, entry.raw[width:]]
        return b"".join(parts)

    def render(self, entries: list[Entry], padding: int) -> bytes:
        padding = self.padding if self.fixed_padding else padding
        body = self.extended_header + self.frames(entries) + self.junk + bytes(padding)
        if self.flags & _UNSYNCHRONISED and self.major < 4:
            body = re.sub(rb"\xff(?=[\0\xe0-\xff]|\Z)", b"\xff\0", body)
        header = bytes([self.major, self.revision, self.flags]) + _to_synchsafe(len(body))
        return b"ID3" + header + body + (b"3DI" + header if self.has_footer else b"")


def _is_zeros(data: bytes) -> bool:
    return data == bytes(len(data))


def read_stack(source: Source) -> list[Id3Tag]:
    """The ID3v2 tags at the start of a file; some taggers put a new one in front of the old."""
    tags: list[Id3Tag] = []
    at = 0
    while tag := Id3Tag.read(source, at):
        tags.append(tag)
        at += tag.n_bytes
        check_size(at)
        check_count(tags)
    return tags
