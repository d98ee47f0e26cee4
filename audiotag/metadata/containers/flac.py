"""FLAC: a Vorbis comment block among the metadata blocks."""

from typing import Any, NamedTuple

from audiotag.metadata.containers.base import Container, Layout, fit_padding
from audiotag.metadata.dialects import Entry
from audiotag.metadata.dialects.trailers import read_trailers
from audiotag.metadata.dialects.vorbis import VORBIS, Comments
from audiotag.metadata.source import Piece, Source, Unwritable, big, check_count, require

_STREAMINFO, _PADDING, _COMMENTS = 0, 1, 4
_LAST = 0x80
_MAX_BLOCK_BYTES = 2**24 - 1
_PART = "FLAC header"


class _Block(NamedTuple):
    kind: int
    body: Piece


def block_header(kind: int, n_bytes: int) -> bytes:
    if n_bytes > _MAX_BLOCK_BYTES:
        raise Unwritable("its comments would outgrow FLAC's limit of 16 MB")
    return bytes([kind]) + n_bytes.to_bytes(3)


class Flac(Container):
    """Layout: [size of the first padding block]. None is added to a file that has none."""

    dialect = VORBIS

    def __init__(self, source: Source, start: int) -> None:
        super().__init__(source)
        self.head = range(start + 4)
        self.blocks: list[_Block] = []
        at, last = self.head.stop, False
        while not last:
            header = source.read(at, 4, _PART)
            kind, last = header[0] & ~_LAST, bool(header[0] & _LAST)
            body = range(at + 4, at := at + 4 + big(header, 1, 3))
            self.blocks.append(_Block(kind, body))
            check_count(self.blocks)
        require(self.blocks[0].kind == _STREAMINFO and at <= source.size, _PART)
        self.audio = range(at, source.size)
        if source.peek(at, 2) not in (b"\xff\xf8", b"\xff\xf9", b""):
            self.obstacle = "its audio does not begin where its FLAC header ends"

        self.comments_at, self.padding_at = self._first(_COMMENTS), self._first(_PADDING)
        self.padding = 0 if self.padding_at is None else len(self.blocks[self.padding_at].body)
        self.comments = Comments(b"", [], b"")
        for index, (kind, piece) in enumerate(self.blocks):
            if kind == _COMMENTS:
                comments = Comments.parse(b"".join(source.chunks([piece])))
                if index == self.comments_at:
                    self.comments, self.stored, self.layout = comments, comments.entries, [self.padding]
                else:
                    self.add_duplicate(comments.entries)
        self.other_tags += read_trailers(source, at).tags

    def _first(self, kind: int) -> int | None:
        return next((index for index, block in enumerate(self.blocks) if block.kind == kind), None)

    def render(self, entries: list[Entry], layout: Layout | None = None) -> list[Piece]:
        blocks = list(self.blocks)
        comments = _Block(_COMMENTS, self.comments.render(entries))
        if self.comments_at is None:
            blocks.insert(1, comments)
        elif layout == []:
            del blocks[self.comments_at]
        else:
            growth = len(comments.body) - len(blocks[self.comments_at].body)
            blocks[self.comments_at] = comments
            if self.padding_at is not None:
                padding = layout[0] if layout else min(fit_padding(self.padding, growth), _MAX_BLOCK_BYTES)
                blocks[self.padding_at] = _Block(_PADDING, bytes(padding))
        pieces: list[Piece] = [self.head]
        for count, (kind, body) in enumerate(blocks, 1):
            pieces += [block_header(kind | _LAST * (count == len(blocks)), len(body)), body]
        return [*pieces, self.audio]

    def untouched(self) -> list[Piece]:
        pieces: list[Piece] = [self.head, self.comments.render([])]
        for index, (kind, body) in enumerate(self.blocks):
            if index not in (self.comments_at, self.padding_at):
                pieces += [bytes([kind]), body]
        return [*pieces, self.audio]

    def tags_by_mutagen(self) -> Any:
        from mutagen.flac import FLAC

        return FLAC(self.source.file).tags
