"""WavPack, Monkey's Audio and Musepack: an APEv2 tag after the audio, before any ID3v1."""

from typing import Any

from audiotag.metadata.containers.base import Container, Layout
from audiotag.metadata.dialects import Entry
from audiotag.metadata.dialects.ape import APE, ApeTag
from audiotag.metadata.dialects.trailers import ID3V1_BYTES, read_trailers
from audiotag.metadata.source import Piece, Source, little

_APE_DESCRIPTOR_VERSION = 3980


class ApeFile(Container):
    """Layout: [0] if there is a tag. APEv2 has no padding."""

    dialect = APE

    def __init__(self, source: Source, start: int) -> None:
        super().__init__(source)
        trailers = read_trailers(source, start)
        self.tag = trailers.ape or ApeTag(range(trailers.start, trailers.start))
        self.stored, self.layout = self.tag.entries, [0] if trailers.ape else []
        self.other_tags = [entries for entries in trailers.tags if entries is not self.stored]
        self.obstacle = trailers.damage
        if self.tag.version != 2000:
            self.obstacle = "its tag is APEv1, which cannot hold these fields"
        elif not trailers.ape and self._audio_end(start, trailers.start) > trailers.start:
            self.obstacle = "it is cut off, so a tag at its end would be read as audio"

    def _audio_end(self, at: int, end: int) -> int:
        """Where the stream says that it ends, as far as it says so."""
        header = self.source.peek(at, 36)
        if header.startswith(b"MAC ") and little(header, 4, 2) >= _APE_DESCRIPTOR_VERSION:
            return at + sum(little(header, field) for field in (8, 12, 16, 20, 32)) + little(header, 24, 8)
        while at < end and (header := self.source.peek(at, 8)).startswith(b"wvpk"):
            at += 8 + little(header, 4)
        return at

    def arranged(self, entries: list[Entry]) -> list[Entry]:
        """Keeps the "TAG" of "AUDIOTAG" away from the place where readers look for an ID3v1 tag."""
        for _ in entries:
            if self.tag.render(entries)[-ID3V1_BYTES - 3 :][:6] not in (b"DIOTAG", b"AG_TAG"):
                break
            entries = entries[-1:] + entries[:-1]
        return entries

    def render(self, entries: list[Entry], layout: Layout | None = None) -> list[Piece]:
        tag = b"" if layout == [] else self.tag.render(entries)
        return [range(self.tag.span.start), tag, range(self.tag.span.stop, self.source.size)]

    def untouched(self) -> list[Piece]:
        return [range(self.tag.span.start), self.tag.tail, range(self.tag.span.stop, self.source.size)]

    def tags_by_mutagen(self) -> Any:
        from mutagen.apev2 import APEv2

        return APEv2(self.source.file)
