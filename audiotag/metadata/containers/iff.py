"""WAV and AIFF: an ID3v2 tag in a chunk of its own. RIFF INFO is read, and left as it is."""

from collections.abc import Iterator
from typing import Any, Literal

from audiotag.metadata.containers.base import Container, Layout, fit_padding
from audiotag.metadata.dialects import Entry, make_entry
from audiotag.metadata.dialects.id3 import Id3Tag
from audiotag.metadata.dialects.trailers import ID3V1_BYTES, read_trailers
from audiotag.metadata.source import Piece, Source, Unwritable, check_count, require

_INFO_FIELDS = {
    b"INAM": "title",
    b"IART": "artist",
    b"IPRD": "album",
    b"ICRD": "year",
    b"IPRT": "track",
    b"ITRK": "track",
    b"ICMT": "comment",
    b"IGNR": "genre",
}
_MAX_FORM_BYTES = 2**32 - 1
_MAX_FILLER_BYTES = 4096
_PART = "ID3 chunk"


class Iff(Container):
    """Layout: [padding], or [-1] if there was no tag; then the file's bytes missing from an even end, and
    by how much the form's stated size was off. Writers differ on whether a last pad byte exists and counts.
    """

    def __init__(self, source: Source, start: int) -> None:
        super().__init__(source)
        self.start = start
        self.is_wave = source.peek(start, 4) == b"RIFF"
        self.order: Literal["little", "big"] = "little" if self.is_wave else "big"
        stated_end = start + 8 + int.from_bytes(source.peek(start + 4, 4), self.order)
        self.tag, self.name = Id3Tag(), b"id3 " if self.is_wave else b"ID3 "
        self.after_tag = range(0)
        """Bytes in the tag's chunk that are not part of the tag."""

        chunks = list(self._chunks(start + 12, min(stated_end, source.size)))
        last = chunks[-1][1] if chunks else range(0)
        even_end = last.stop + len(last) % 2
        self.end = min(even_end, source.size)
        self.span = range(self.end, self.end)
        """The tag's chunk, or the place for one."""
        for name, body in chunks:
            if name.lower() == b"id3 " and body.stop <= source.size:
                self._take_tag(name, body)
            elif name == b"LIST" and source.peek(body.start, 4) == b"INFO":
                self.other_tags.append(list(self._info(body)))
        self.dialect, self.stored = self.tag.dialect, self.tag.entries
        self.missing = even_end - self.end
        self.layout = [self.tag.padding if self.span else -1, self.missing, stated_end - self.end]

        trailers = read_trailers(source, self.end)
        self.other_tags += trailers.tags
        filler = source.peek(self.end, min(trailers.start - self.end, _MAX_FILLER_BYTES + 1))
        if (
            not any(name in (b"data", b"SSND") for name, _ in chunks)
            or last.stop > source.size
            or abs(stated_end - self.end) > 8  # some writers count the form's own header
            or len(filler) > _MAX_FILLER_BYTES
            or filler.strip(b"\0")
        ):
            self.obstacle = "its chunk sizes do not match its length: it was cut off, or written to a pipe"

    def _chunks(self, at: int, end: int) -> Iterator[tuple[bytes, range]]:
        n_chunks = 0
        while at + 8 <= end:
            header = self.source.peek(at, 8)
            if not (header[:4].isascii() and header[:4].decode().isprintable()):
                return
            body = range(at + 8, at + 8 + int.from_bytes(header[4:], self.order))
            yield header[:4], body
            at, n_chunks = body.stop + len(body) % 2, n_chunks + 1
            check_count(range(n_chunks))

    def _take_tag(self, name: bytes, body: range) -> None:
        tag = Id3Tag.read(self.source, body.start)
        if tag is None or tag.n_bytes > len(body):
            raise Unwritable(f"its {_PART} is damaged or cut off")
        if self.span:
            self.add_duplicate(tag.entries)
        else:
            self.tag, self.name, self.obstacle = tag, name, tag.obstacle
            self.span = range(body.start - 8, min(body.stop + len(body) % 2, self.source.size))
            self.after_tag = body[tag.n_bytes :]

    def _info(self, body: range) -> Iterator[Entry]:
        for name, value in self._chunks(body.start + 4, min(body.stop, self.source.size)):
            if name in _INFO_FIELDS and value.stop <= min(body.stop, self.source.size):
                raw = self.source.read(value.start, len(value), "INFO chunk").partition(b"\0")[0]
                # INFO states no encoding. Latin-1 carries any other's bytes over unchanged.
                text = raw.decode(errors="replace")
                yield make_entry(
                    raw, _INFO_FIELDS[name], [raw.decode("latin-1") if "\ufffd" in text else text]
                )

    def render(self, entries: list[Entry], layout: Layout | None = None) -> list[Piece]:
        if layout is None:
            # With less padding, "AUDIOTAG" could end up where readers look for an ID3v1 tag's "TAG".
            growth = len(self.tag.frames(entries)) - len(self.tag.frames(self.stored))
            layout = [fit_padding(self.tag.padding, growth, at_least=ID3V1_BYTES), 0, 0]
        padding, missing, overstated = layout
        pieces: list[Piece] = [range(self.start + 8, self.span.start)]
        if self.span.start == self.end:
            pieces.append(bytes(self.missing))
        if padding >= 0:
            tag = self.tag.render(entries, padding)
            size = len(tag) + len(self.after_tag)
            pieces += [self.name + size.to_bytes(4, self.order), tag, self.after_tag, bytes(size % 2)]
        if self.span.stop < self.end:
            pieces += [range(self.span.stop, self.end), bytes(self.missing)]
        if missing:
            pieces = [piece for piece in pieces if piece]
            require(b"".join(self.source.chunks([pieces[-1][-1:]])) == b"\0", "last chunk")
            pieces[-1] = pieces[-1][:-1]
        size = sum(map(len, pieces)) + overstated
        if size > _MAX_FORM_BYTES:
            raise Unwritable("with a tag it would outgrow the format's limit of 4 GB")
        rest = range(self.end, self.source.size)
        return [range(self.start + 4), size.to_bytes(4, self.order), *pieces, rest]

    def untouched(self) -> list[Piece]:
        pieces: list[Piece] = [
            range(self.start + 4),
            self.source.peek(self.start + 8, 4),
            self.tag.fixed_parts,
        ]
        for name, body in self._chunks(self.start + 12, self.end):
            if body.start - 8 != self.span.start:
                pieces += [name, body]
        return [*pieces, self.after_tag, range(self.end, self.source.size)]

    def tags_by_mutagen(self) -> Any:
        from mutagen.aiff import AIFF
        from mutagen.wave import WAVE

        return (WAVE if self.is_wave else AIFF)(self.source.file).tags
