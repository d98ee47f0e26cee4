"""Ogg Vorbis, Opus, FLAC and Speex: the comments are the stream's second packet.

The packet keeps its number of pages where it can, so that the audio pages are copied as they are. Otherwise
they are renumbered. Of a chain of streams, only the first is tagged.
"""

from collections.abc import Iterator
from typing import Any, Self

from audiotag.metadata.containers.base import Container, Layout
from audiotag.metadata.containers.flac import block_header
from audiotag.metadata.dialects import Entry
from audiotag.metadata.dialects.vorbis import VORBIS, Comments
from audiotag.metadata.source import Piece, Source, Unwritable, check_count, check_size, require

_SEGMENT_BYTES = _PAGE_SEGMENTS = 255
_CODECS = {  # start of the first packet: the comment packet's prefix, and mutagen's module and class
    b"\1vorbis": (b"\3vorbis", "oggvorbis", "OggVorbis"),
    b"OpusHead": (b"OpusTags", "oggopus", "OggOpus"),
    b"Speex   ": (b"", "oggspeex", "OggSpeex"),
    b"\x7fFLAC": (None, "oggflac", "OggFLAC"),  # a FLAC block header
}
_PART = "Ogg stream"


def _n_segments(packet: bytes) -> int:
    return len(packet) // _SEGMENT_BYTES + 1


class Ogg(Container):
    """Layout: how many of the comment packet's segments lie on each of its pages."""

    dialect = VORBIS

    def __init__(self, source: Source, start: int) -> None:
        super().__init__(source)
        first, at = self._page(start)
        self.head = range(at)
        codec = next((c for m, c in _CODECS.items() if b"".join(first.packets).startswith(m)), None)
        if codec is None or len(first.packets) != 1:
            raise Unwritable("it is not an Ogg file of Vorbis, Opus, FLAC or Speex audio alone")
        prefix, *self.reader = codec

        self.pages: list[Any] = []
        while not self.pages or not (self.pages[-1].complete or self.pages[-1].packets[1:]):
            page, at = self._page(at)
            if page.serial != first.serial:
                raise Unwritable("it holds several interleaved Ogg streams")
            require(page.packets and page.continued == bool(self.pages), _PART)
            require(page.sequence == first.sequence + 1 + len(self.pages), _PART)
            self.pages.append(page)
            check_size(at - start)
            check_count(self.pages)
        self.rest = range(at, source.size)

        parts = [page.packets[0] for page in self.pages]
        self.layout = [len(part) // _SEGMENT_BYTES for part in parts[:-1]] + [_n_segments(parts[-1])]
        packet = b"".join(parts)
        self.is_flac = prefix is None
        self.prefix = packet[:1] if prefix is None else prefix
        require(self.prefix in (b"\4", b"\x84") if self.is_flac else packet.startswith(self.prefix), _PART)
        self.comments = Comments.parse(packet[4 if self.is_flac else len(self.prefix) :])
        self.stored = self.comments.entries
        if not all(map(self._is_intact, self.pages)):
            self.obstacle = "a page of its Ogg header has a wrong checksum"

    def _page(self, at: int) -> tuple[Any, int]:
        """The page at an offset, and where it ends."""
        from mutagen import MutagenError
        from mutagen.ogg import OggPage

        self.source.file.seek(at)
        try:
            return OggPage(self.source.file), self.source.file.tell()
        except (MutagenError, EOFError) as error:
            raise Unwritable(f"its {_PART} is damaged or cut off") from error

    def _is_intact(self, page: Any) -> bool:
        """A page that is written again gets a fresh checksum, which must not cover up damage."""
        rewritten = page.write()
        return bool(self.source.peek(page.offset, len(rewritten)) == rewritten)

    def render(self, entries: list[Entry], layout: Layout | None = None) -> Iterator[Piece]:
        from mutagen.ogg import OggPage

        block = self.comments.render(entries)
        packet = (block_header(self.prefix[0], len(block)) if self.is_flac else self.prefix) + block
        counts = self._spread(_n_segments(packet), layout or self.layout)
        first, last = self.pages[0], self.pages[-1]
        yield self.head
        at = 0
        for index, count in enumerate(counts):
            page = OggPage()
            page.serial, page.sequence, page.continued = first.serial, first.sequence + index, index > 0
            page.packets = [packet[at : (at := at + count * _SEGMENT_BYTES)]]
            if index == len(counts) - 1:
                page.packets += last.packets[1:]
                page.position, page.complete, page.last = last.position, last.complete, last.last
            else:
                page.position, page.complete = -1 if first is last else first.position, False
            yield page.write()
        shift = len(counts) - len(self.pages)
        yield from self._renumbered(shift) if shift else [self.rest]

    def _spread(self, n_segments: int, like: Layout) -> Layout:
        """Segments per page, as much like an earlier layout as can be."""
        last = self.pages[-1]
        following = sum(map(_n_segments, last.packets[1:])) - (not last.complete)
        counts, spare = list(like), n_segments - sum(like)
        for index in reversed(range(len(counts))):
            room = _PAGE_SEGMENTS - (following if index == len(counts) - 1 else 0)
            count = max(1, min(room, counts[index] + spare))
            spare, counts[index] = spare - (count - counts[index]), count
        if spare < 0:
            return counts[-spare:]
        return [min(_PAGE_SEGMENTS, left) for left in range(spare, 0, -_PAGE_SEGMENTS)] + counts

    def _renumbered(self, shift: int) -> Iterator[Piece]:
        """The rest of the file, with the first stream's pages moved along by `shift` places."""
        at, ended = self.rest.start, self.pages[-1].last
        while not ended and at < self.source.size:
            page, end = self._page(at)
            require(page.serial == self.pages[0].serial and self._is_intact(page), _PART)
            page.sequence = (page.sequence + shift) % 2**32
            yield page.write()
            at, ended = end, page.last
        yield range(at, self.source.size)

    def untouched(self) -> list[Piece]:
        last = self.pages[-1]
        state = repr((last.serial, self.pages[0].sequence, last.position, last.complete, last.last)).encode()
        return [self.head, self.prefix, self.comments.render([]), state, *last.packets[1:]]

    def matches(self, copy: Self) -> bool:
        shift = len(self.pages) - len(copy.pages)
        mine, theirs = (self._renumbered(0), copy._renumbered(shift)) if shift else ([self.rest], [copy.rest])
        return super().matches(copy) and self._same_bytes(mine, copy, theirs)

    def tags_by_mutagen(self) -> Any:
        from importlib import import_module

        module, name = self.reader
        return getattr(import_module(f"mutagen.{module}"), name)(self.source.file).tags
