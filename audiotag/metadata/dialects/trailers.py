"""The tags that taggers append to a file: ID3v1, APEv2, Lyrics3 and ID3v2."""

import struct
from dataclasses import dataclass, field

from audiotag.metadata.dialects import Entry, make_entry, numbered_genre
from audiotag.metadata.dialects.ape import ApeTag
from audiotag.metadata.dialects.id3 import Id3Tag, synchsafe
from audiotag.metadata.source import Source, Unwritable

ID3V1_BYTES = 128
_MAX_TRAILERS = 16


@dataclass
class Trailers:
    start: int
    """Where the first of them begins; the file's size if there are none."""
    tags: list[list[Entry]] = field(default_factory=list)
    """In file order, which puts ID3v1 and its shortened texts last."""
    ape: ApeTag | None = None
    damage: str | None = None


def read_trailers(source: Source, floor: int) -> Trailers:
    """Peel tags off the end of a file, no further back than `floor`."""
    found = Trailers(source.size)
    try:
        for _ in range(_MAX_TRAILERS):
            peeled = _peel(source, found.start)
            if peeled is None or peeled[0] < floor:
                break
            found.start, entries, ape = peeled
            found.tags.insert(0, entries)
            found.ape = found.ape or ape
    except Unwritable as error:
        found.damage = str(error)
    return found


def _peel(source: Source, end: int) -> tuple[int, list[Entry], ApeTag | None] | None:
    if ape := ApeTag.read(source, end):
        return ape.span.start, ape.entries, ape
    last = source.peek(end - 15, 15)
    if last.endswith(b"LYRICS200") and last[:6].isdigit():
        return end - 15 - int(last[:6]), [], None
    if last[5:8] == b"3DI":
        start = end - 20 - synchsafe(last, 11)
        if id3 := Id3Tag.read(source, start):
            return start, id3.entries, None
    block = source.peek(end - ID3V1_BYTES, ID3V1_BYTES)
    if block.startswith(b"TAG"):
        return end - ID3V1_BYTES, _id3v1(block), None
    return None


def _id3v1(block: bytes) -> list[Entry]:
    """Latin-1 maps each byte to a character and back, so text in any encoding can be copied unharmed."""
    texts = struct.unpack_from("30s30s30s4s30s", block, 3)
    entries = [
        make_entry(text, name, [text.partition(b"\0")[0].rstrip(b" ").decode("latin-1")])
        for name, text in zip(("title", "artist", "album", "year", "comment"), texts, strict=True)
    ]
    marker, track, genre = block[-3:]
    if track and not marker:
        entries.append(Entry(block[-2:-1], "track", (str(track),)))
    return [*entries, Entry(block[-1:], "genre", numbered_genre(genre))]
