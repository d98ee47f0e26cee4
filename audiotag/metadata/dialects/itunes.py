"""The item list of an MP4 file, and the atoms that it is made of."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass

from audiotag.metadata.dialects import Dialect, Entry, make_entry, numbered_genre
from audiotag.metadata.policy import Values
from audiotag.metadata.source import big, check_count, require

_UTF8, _UTF16 = 1, 2
_KEYS = {
    "genre": "©gen",
    "mood": "----:com.apple.iTunes:MOOD",
    "tags": "----:com.apple.iTunes:AUDIOTAG_TAGS",
    "audiotag": "----:com.apple.iTunes:AUDIOTAG",
    "title": "©nam",
    "artist": "©ART",
    "album": "©alb",
    "album_artist": "aART",
}


@dataclass(frozen=True)
class Atom:
    kind: bytes
    body: bytes
    wide: bool = False
    """Its size is stored in 64 bits."""

    def __bytes__(self) -> bytes:
        if self.wide:
            return struct.pack(">I4sQ", 1, self.kind, 16 + len(self.body)) + self.body
        return struct.pack(">I4s", 8 + len(self.body), self.kind) + self.body


def atom_header(header: bytes) -> tuple[bytes, int, int]:
    """(kind, bytes in the header, bytes in the atom) from an atom's first 16 bytes."""
    size = big(header)
    return (header[4:8], 16, big(header, 8, 8)) if size == 1 else (header[4:8], 8, size)


def split_atoms(data: bytes) -> tuple[list[Atom], bytes]:
    """The atoms that fill `data`, and what follows them: QuickTime ends some lists with zeros."""
    atoms: list[Atom] = []
    at = 0
    while at + 8 <= len(data) and big(data, at):
        kind, head, size = atom_header(data[at : at + 16])
        require(head <= size <= len(data) - at, "MP4 index")
        atoms.append(Atom(kind, data[at + head : at + size], wide=head == 16))
        check_count(atoms)
        at += size
    return atoms, data[at:]


def join_atoms(atoms: Iterable[Atom]) -> bytes:
    return b"".join(map(bytes, atoms))


class _Itunes(Dialect):
    """A raw entry is a whole item atom."""

    name = "MP4"

    def decode(self, raw: bytes) -> Entry:
        kind, head, _ = atom_header(raw[:16])
        key = kind.decode("latin-1").lower()
        if key not in self.fields and key not in ("----", "gnre"):
            return Entry(raw)
        children, _ = split_atoms(raw[head:])
        data = [child.body for child in children if child.kind == b"data"]
        if key == "gnre":
            return make_entry(
                raw, "genre", [name for body in data for name in numbered_genre(big(body, 8) - 1)]
            )
        if key == "----":
            names = [child.body[4:] for child in children if child.kind in (b"mean", b"name")]
            key = b":".join([kind, *names]).decode("latin-1").lower()
        if (field := self.fields.get(key)) is None:
            return Entry(raw)
        texts = [body[8:].decode("utf-16-be" if big(body) == _UTF16 else "utf-8", "replace") for body in data]
        return make_entry(raw, field, texts, joined=field in self.joined)

    def encode(self, key: str, texts: Values) -> list[bytes]:
        kind, *names = key.encode("latin-1").split(b":")
        children = [Atom(k, bytes(4) + name) for k, name in zip((b"mean", b"name"), names, strict=False)]
        children += [Atom(b"data", struct.pack(">II", _UTF8, 0) + text.encode()) for text in texts]
        return [bytes(Atom(kind, join_atoms(children)))]


ITUNES = _Itunes(_KEYS)
