"""MP3: an ID3v2 tag in front of the audio frames. Unknown formats end up here too, and are only read."""

from typing import Any

from audiotag.metadata.containers.base import Container, Layout, fit_padding
from audiotag.metadata.dialects import Entry
from audiotag.metadata.dialects.id3 import Id3Tag
from audiotag.metadata.dialects.trailers import read_trailers
from audiotag.metadata.source import Piece, Source

_LONGEST_FRAME_BYTES = 2881
_OTHER_FORMATS = {  # some of these can hold MP3 frames, and a tag in front would ruin them
    b".snd": "AU",
    b"RF64": "RF64",
    b"BW64": "BW64",
    b"riff": "Wave64",
    b"RIFF": "this kind of RIFF",
    b"RIFX": "big-endian WAV",
    b"FORM": "this kind of IFF",
    b"caff": "CAF",
    b"DSD ": "DSF",
    b"FRM8": "DSDIFF",
    b"TTA1": "TTA",
    b"tBaK": "TAK",
    b"\x1aE\xdf\xa3": "Matroska or WebM",
    b"FLV\1": "Flash video",
    b".RMF": "RealMedia",
    b"\0\0\1\xba": "MPEG video",
    b"\x47\x40": "MPEG transport stream",
    b"\x30\x26\xb2\x75": "WMA behind ID3",
    b"\xff\xf1": "raw AAC",
    b"\xff\xf9": "raw AAC",
    b"\x0b\x77": "AC-3",
    b"PK\3\4": "ZIP",
    b"Rar!": "RAR",
}


class Mpeg(Container):
    """Layout: [padding]."""

    def __init__(self, source: Source, stack: list[Id3Tag]) -> None:
        super().__init__(source)
        self.tag = stack[0] if stack else Id3Tag()
        self.dialect, self.stored, self.obstacle = self.tag.dialect, self.tag.entries, self.tag.obstacle
        self.layout = [self.tag.padding] if stack else []
        for duplicate in stack[1:]:
            self.add_duplicate(duplicate.entries)
        start = sum(tag.n_bytes for tag in stack)
        self.other_tags += read_trailers(source, start).tags
        self.obstacle = self._not_mp3(start) or self.obstacle

    def _not_mp3(self, start: int) -> str | None:
        from mutagen import MutagenError
        from mutagen.mp3 import MPEGInfo

        head = self.source.peek(start, 8)
        for magic, name in _OTHER_FORMATS.items():
            if head.startswith(magic):
                return f"writing tags to {name} files is not supported"
        try:
            info: Any = MPEGInfo(self.source.file, start)
        except MutagenError:
            info = None
        if info and head[4:] not in (b"ftyp", b"moov", b"mdat", b"wide", b"free"):
            # A recording of a stream starts in mid-frame. More junk than that may be another format's header.
            junk = self.source.peek(start, info.frame_offset - start).lstrip(b"\0")
            if not junk or (not info.sketchy and (start or len(junk) <= _LONGEST_FRAME_BYTES)):
                return None
        return "it is not in a format whose tags can be written"

    def render(self, entries: list[Entry], layout: Layout | None = None) -> list[Piece]:
        if layout is None:
            growth = len(self.tag.frames(entries)) - len(self.tag.frames(self.stored))
            layout = [fit_padding(self.tag.padding, growth)]
        return [
            self.tag.render(entries, *layout) if layout else b"",
            range(self.tag.n_bytes, self.source.size),
        ]

    def untouched(self) -> list[Piece]:
        return [self.tag.fixed_parts, range(self.tag.n_bytes, self.source.size)]

    def tags_by_mutagen(self) -> Any:
        from mutagen.id3 import ID3

        return ID3(self.source.file, load_v1=False)
