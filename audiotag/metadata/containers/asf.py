"""WMA: attributes in the ASF header. Nothing in the format points across the header, so it may grow."""

import struct
from typing import Any, NamedTuple
from uuid import UUID

from audiotag.metadata.containers.base import Container, Layout
from audiotag.metadata.dialects import Entry, make_entry, wm
from audiotag.metadata.source import Piece, Source, check_count, little, require

HEADER = UUID("75b22630-668e-11cf-a6d9-00aa0062ce6c").bytes_le
_DATA = UUID("75b22636-668e-11cf-a6d9-00aa0062ce6c").bytes_le
_DESCRIPTION = UUID("75b22633-668e-11cf-a6d9-00aa0062ce6c").bytes_le
_PROPERTIES = UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le
_EXTENSION = UUID("5fbf03b5-a92e-11cf-8ee3-00c00c205365").bytes_le
_EXTENDED = UUID("d2d0a440-e307-11d2-97f0-00a0c95ea850").bytes_le
_HOMES = {
    _EXTENDED: wm.EXTENDED,
    UUID("c5f8cbea-5baf-4877-8467-aa8c44fa4cca").bytes_le: wm.METADATA,
    UUID("44231c94-9498-49d1-a141-1d134e457054").bytes_le: wm.LIBRARY,
}
_PROTECTION = (
    UUID("2211b3fb-bd23-11d2-b4b7-00a0c955fc6e").bytes_le,
    UUID("2211b3fc-bd23-11d2-b4b7-00a0c955fc6e").bytes_le,
    UUID("298ae614-2622-4c17-b935-dae07ee9289c").bytes_le,
)
_OBJECT_HEAD, _HEADER_HEAD, _EXTENSION_HEAD = 24, 30, 22
_PART = "WMA header"


class _Object(NamedTuple):
    guid: bytes
    body: bytes


def _split(data: bytes) -> list[_Object]:
    objects: list[_Object] = []
    at = 0
    while at < len(data):
        size = little(data, at + 16, 8)
        require(_OBJECT_HEAD <= size <= len(data) - at, _PART)
        objects.append(_Object(data[at : at + 16], data[at + _OBJECT_HEAD : at + size]))
        check_count(objects)
        at += size
    return objects


def _join(objects: list[_Object]) -> bytes:
    return b"".join(guid + struct.pack("<Q", _OBJECT_HEAD + len(body)) + body for guid, body in objects)


class Asf(Container):
    """Layout: [0] if there is an extended content description, the object that our fields go in.

    The file size in the header's properties is left as it is only where it was never set.
    """

    dialect = wm.WM
    inherits = False

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.head = source.read(0, _HEADER_HEAD, _PART)
        self.end = little(self.head, 16, 8)
        self.objects = _split(source.read(_HEADER_HEAD, self.end - _HEADER_HEAD, _PART))
        require(len(self.objects) == little(self.head, 24) and source.peek(self.end, 16) == _DATA, _PART)
        everything = list(self.objects)
        for guid, body in self.objects:
            if guid == _EXTENSION:
                require(little(body, 18) == len(body) - _EXTENSION_HEAD, _PART)
                everything += _split(body[_EXTENSION_HEAD:])

        self.tails: dict[int, bytes] = {}
        """What follows the attributes in each object that has some."""
        for guid, body in everything:
            if guid in _HOMES:
                require(_HOMES[guid] not in self.tails, _PART)
                entries, self.tails[_HOMES[guid]] = wm.parse_attributes(body, _HOMES[guid])
                self.stored += entries
            elif guid == _DESCRIPTION:
                title_end = 10 + little(body, 0, 2)
                texts = {"title": body[10:title_end], "artist": body[title_end:][: little(body, 2, 2)]}
                self.other_tags.append([make_entry(raw, f, [wm.utf16(raw)]) for f, raw in texts.items()])
            elif guid in _PROTECTION:
                self.obstacle = "it is copy-protected"
        self.stored = self.arranged(self.stored)
        self.layout = [0] if wm.EXTENDED in self.tails else []

    def arranged(self, entries: list[Entry]) -> list[Entry]:
        return sorted(entries, key=lambda entry: entry.raw[0])

    def _filled(self, objects: list[_Object], entries: list[Entry], *, nested: bool = False) -> list[_Object]:
        """The objects with these attributes in place of their own."""
        filled = []
        for guid, body in objects:
            if guid in _HOMES:
                body = wm.render_attributes(entries, _HOMES[guid]) + self.tails.get(_HOMES[guid], b"")
            elif guid == _EXTENSION and not nested:
                inner = _join(self._filled(_split(body[_EXTENSION_HEAD:]), entries, nested=True))
                body = body[:18] + struct.pack("<I", len(inner)) + inner
            filled.append(_Object(guid, body))
        return filled

    def _resized(self, objects: list[_Object], growth: int) -> list[_Object]:
        """The objects with the stated size of the file grown, unless it was never filled in."""

        def grown(body: bytes) -> bytes:
            size = little(body, 16, 8)
            if not self.end <= size < 2**63:
                return body
            return body[:16] + struct.pack("<Q", size + growth) + body[24:]

        return [_Object(guid, grown(body) if guid == _PROPERTIES else body) for guid, body in objects]

    def render(self, entries: list[Entry], layout: Layout | None = None) -> list[Piece]:
        objects = self.objects if self.layout else [*self.objects, _Object(_EXTENDED, b"")]
        if layout == []:
            objects = [item for item in objects if item.guid != _EXTENDED]
        objects = self._filled(objects, entries)
        end = _HEADER_HEAD + len(_join(objects))
        head = HEADER + struct.pack("<QI", end, len(objects)) + self.head[28:]
        return [head, _join(self._resized(objects, end - self.end)), range(self.end, self.source.size)]

    def untouched(self) -> list[Piece]:
        objects = self._filled([item for item in self.objects if item.guid != _EXTENDED], [])
        return [self.head[28:], _join(self._resized(objects, -self.end)), range(self.end, self.source.size)]

    def tags_by_mutagen(self) -> Any:
        from mutagen.asf import ASF

        return ASF(self.source.file).tags
