"""A small music library with the mess that real collections hold. Needs the ffmpeg command.

Each entry has the expected outcome of a tagging run that is allowed to replace genres:

    tagged   analysed, and our fields written
    skipped  left unchanged on purpose ("audio": False means not worth a mention)
    error    left unchanged, and reported as a failure

A case that the file system refuses is left out, with a warning.
"""

import os
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from mutagen.apev2 import APEv2
from mutagen.flac import FLAC, CueSheet, Picture
from mutagen.mp4 import MP4, MP4Cover, MP4FreeForm

Outcome = Literal["tagged", "skipped", "error"]
Frames = list[tuple[str, bytes]]

SECONDS = 8
EXACT = ["-map_metadata", "-1", "-fflags", "+bitexact", "-flags:a", "+bitexact"]
MP3 = "-c:a libmp3lame -id3v2_version 0"
TITLE = "-metadata title=Title -metadata artist=Artist"


def ffmpeg(*args: str) -> None:
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *args], check=True)


class Library:
    """Encodes the clip, places files and keeps the manifest."""

    def __init__(self, source: Path, root: Path, scratch: Path) -> None:
        self.root, self.scratch = root, scratch
        self.entries: list[dict[str, str | bool]] = []
        self.clip, cover = scratch / "clip.wav", scratch / "cover.jpg"
        shape = f"-vn -t {SECONDS} -ar 44100 -ac 2".split()
        ffmpeg("-stream_loop", "-1", "-i", f"file:{source}", *shape, *EXACT, str(self.clip))
        ffmpeg(*["-f", "lavfi", "-i", "testsrc=s=96x96", "-frames:v", "1", "-flags", "+bitexact"], str(cover))
        self.cover = cover.read_bytes()
        self.mp3 = self.encode("mp3", f"{MP3} -b:a 96k")

    def encode(self, suffix: str, options: str = "") -> bytes:
        target = self.scratch / f"encoded.{suffix}"
        ffmpeg("-i", str(self.clip), *EXACT, *options.split(), str(target))
        return target.read_bytes()

    def place(
        self, name: str, make: Callable[[Path], object], case: str, expected: Outcome, audio: bool
    ) -> Path:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            make(path)
        except (OSError, UnicodeError) as error:
            print(f"warning: left out {name!a}: {error}", file=sys.stderr)
        else:
            self.entries.append({"path": name, "case": case, "expected": expected, "audio": audio})
        return path

    def add(self, name: str, data: bytes, case: str, expected: Outcome = "tagged") -> Path:
        return self.place(name, lambda path: path.write_bytes(data), case, expected, audio=True)

    def add_clutter(self, name: str, data: bytes, case: str) -> None:
        self.place(name, lambda path: path.write_bytes(data), case, "skipped", audio=False)


# ID3 tags are assembled by hand, because a tag library would tidy them up.


def synchsafe(number: int) -> bytes:
    return bytes(number >> shift & 0x7F for shift in (21, 14, 7, 0))


def id3v2(major: int, frames: Frames, padding: int = 0) -> bytes:
    body = b""
    for name, payload in frames:
        size = synchsafe(len(payload)) if major == 4 else len(payload).to_bytes(len(name), "big")
        body += name.encode() + size + (b"" if major == 2 else b"\0\0") + payload
    body += bytes(padding)
    return b"ID3" + bytes([major, 0, 0]) + synchsafe(len(body)) + body


def id3v1(title: bytes, genre: int) -> bytes:
    fields = (b"TAG", title, b"V1 Artist", b"V1 Album", b"1999", b"v1 comment", 7, genre)
    return struct.pack("3s30s30s30s4s29sBB", *fields)


def text(**values: str) -> Frames:
    return [(name, b"\0" + value.encode("latin-1")) for name, value in values.items()]


def atom(name: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body) + 8) + name + body


def add_mp3_tags(lib: Library) -> None:
    def add(name: str, head: bytes, case: str, tail: bytes = b"") -> Path:
        return lib.add(f"mp3 tags/{name}.mp3", head + lib.mp3 + tail, case)

    basic = text(TIT2="Title", TPE1="Artist")
    add("untagged", b"", "CBR, no tag at all")

    old = text(TYER="2003", TDAT="2412", TIME="1830", TORY="1976", TRDA="June 1976", TSIZ="96000")
    old += text(IPLS="producer\0Someone\0", TCON="(17)", TCOM="One\0Two", TPE2="AC/DC", TPE3="")
    old += [("RVAD", b"\3\x10\0\x20\0\x20\0\0\0\0"), ("XSOP", b"\0Artist, The")]
    old += text(TSOP="Artist, The", TMOO="Calm")
    case = "ID3v2.3: old-only, v2.4-only, unknown, empty and multi-value frames; genre (17)"
    add("v23 legacy", id3v2(3, basic + old), case)

    new = [("TIT2", b"\3" + "Caf\u00e9".encode()), ("TCON", b"\3Blues\0Rock")]
    new += text(TDRC="circa 1976", TPE1="One\0Two", TXXX="REPLAYGAIN_TRACK_GAIN\0-6.60 dB")
    new += [*text(TPE1="Three"), ("POPM", b"me@example.org\0\xc4\0\0\0\5")]
    case = "ID3v2.4: two genres, free-text date, repeated frame, rating, ample padding"
    add("v24 multi", id3v2(4, new, padding=40_000), case)

    v22 = text(TT2="Title", TP1="Artist", TYE="2004", TCO="(8)", TCP="1", XYZ="private")
    case = "ID3v2.2 from old iTunes: cannot be kept as v2.2 by mutagen"
    add("v22 itunes", id3v2(2, [*v22, ("PIC", b"\0JPG\3\0" + lib.cover)], 512), case)

    cyrillic = "\u041f\u0435\u0441\u043d\u044f".encode("cp1251")
    add("v1 only", b"", "ID3v1 only, in CP1251: a new ID3v2 tag hides it", id3v1(cyrillic, 0))
    add("v1 and v2", id3v2(3, basic, 512), "ID3v1 that disagrees with ID3v2", id3v1(b"Other", 8))

    dj = [("GEOB", b"\0application/octet-stream\0\0Serato Markers2\0\1\1" + bytes(range(256)))]
    dj += [("PRIV", b"TRAKTOR4\0" + bytes(range(255, -1, -1))), *text(TBPM="120", TKEY="8A")]
    dj += [("APIC", b"\0image/jpeg\0" + kind + b"\0" + lib.cover) for kind in (b"\3", b"\4")]
    add("dj cues", id3v2(3, basic + dj), "Serato GEOB, Traktor PRIV, two covers without names")

    art = [("APIC", b"\0image/jpeg\0\3\0" + lib.cover + bytes(range(255)) * 6000)]
    add("big cover", id3v2(3, basic + art), "1.5 MB cover and no padding: the tag must grow")

    path = add("mp3gain", id3v2(3, basic), "ID3v2, APEv2 (with its own genre) and ID3v1")
    ape = APEv2()
    ape.update({"MP3GAIN_UNDO": "+003,+003,N", "Genre": "Ape Genre"})
    ape.save(path)
    path.write_bytes(path.read_bytes() + id3v1(b"Title", 0))


def add_mp3_streams(lib: Library) -> None:
    tag = id3v2(3, text(TIT2="Title"), 512)
    lib.add("mp3 streams/vbr.mp3", tag + lib.encode("mp3", f"{MP3} -q:a 4"), "VBR, Xing header")
    # Dense first frames make a length guessed from their bit rate far too short.
    dense = lib.encode("mp3", f"{MP3} -t 0.3 -b:a 320k -write_xing 0")
    sparse = lib.encode("mp3", f"{MP3} -ss 0.3 -q:a 8 -write_xing 0")
    lib.add("mp3 streams/vbr no xing.mp3", tag + dense + sparse, "VBR, no Xing header")
    lib.add("mp3 streams/leading junk.mp3", tag + bytes(3000) + lib.mp3, "junk before the audio")
    mono = lib.encode("mp3", f"{MP3} -ss 4 -ac 1 -ar 22050 -write_xing 0")
    joined = lib.encode("mp3", f"{MP3} -t 4 -write_xing 0") + mono
    lib.add("mp3 streams/joined.mp3", joined, "sample rate and channels change half way")
    cut = tag + lib.mp3[: len(lib.mp3) * 3 // 4]
    lib.add("mp3 streams/truncated.mp3", cut, "last quarter missing; the header says 8 s")


def add_flac(lib: Library) -> None:
    plain = lib.encode("flac", TITLE)
    case = "picture, cue sheet, two genres under keys of differing case, no padding"
    flac = FLAC(lib.add("flac/album rip.flac", plain, case))
    picture = Picture()
    picture.type, picture.mime, picture.data = 3, "image/jpeg", lib.cover
    flac.add_picture(picture)
    track = struct.pack(">QB12s14sB", 0, 1, b"", b"", 1) + struct.pack(">QB3x", 0, 1)
    lead_out = struct.pack(">QB12s14sB", flac.info.total_samples, 170, b"", b"", 0)
    sheet = struct.pack(">128sQB258xB", b"", 88200, 0x80, 2) + track + lead_out
    flac.metadata_blocks.append(CueSheet(sheet))
    assert isinstance(flac.tags, list)
    flac.tags.extend([("Genre", "Blues"), ("GENRE", "Rock")])
    flac.save(padding=lambda _: 0)

    lib.add("flac/24-96.flac", lib.encode("flac", "-ar 96000 -sample_fmt s32"), "24 bit, 96 kHz")
    lib.add("flac/5.1.flac", lib.encode("flac", "-af pan=5.1|FC=c0"), "5.1, centre channel only")
    wrapped = id3v2(3, text(TIT2="Title", TCON="Blues")) + plain + id3v1(b"Title", 0)
    lib.add("flac/id3 wrapped.flac", wrapped, "ID3v2 before and ID3v1 after the stream")
    streamed = bytearray(plain)
    streamed[21] &= 0xF0  # clear the sample count and MD5, as an encoder on a pipe does
    streamed[22:42] = bytes(20)
    lib.add("flac/unknown length.flac", bytes(streamed), "no total sample count")
    latin = plain.replace(b"=Title", b"=Caf\xe9s", 1)
    case = "a comment in Latin-1, which a mutagen save would replace with U+FFFD"
    lib.add("flac/latin-1 comment.flac", latin, case)


def add_other_formats(lib: Library) -> None:
    def add(name: str, options: str, case: str, expected: Outcome = "tagged") -> Path:
        data = lib.encode(name.rpartition(".")[2], f"{TITLE} {options}")
        return lib.add(f"formats/{name}", data, case, expected)

    add("vorbis.ogg", "-c:a libvorbis -metadata genre=Blues", "Ogg Vorbis")
    add("opus.opus", "-c:a libopus -b:a 64k", "Opus")
    first = lib.encode("ogg", f"{TITLE} -c:a libvorbis -t 4 -serial_offset 1")
    second = lib.encode("ogg", f"{TITLE} -c:a libvorbis -ss 4 -serial_offset 2")
    lib.add("formats/chained.ogg", first + second, "two chained streams, each with its tags")

    case = "AAC with the index first (offsets must move), cover, free-form atom"
    mp4 = MP4(add("aac.m4a", "-c:a aac -metadata genre=Blues -movflags +faststart", case))
    mp4["covr"] = [MP4Cover(lib.cover)]
    mp4["----:com.apple.iTunes:iTunNORM"] = [MP4FreeForm(b" 00000A2B 00000A2B")]
    mp4.save(padding=lambda _: 0)
    # Swap a text genre for a numeric one of the same size.
    alac = lib.encode("m4a", f"{TITLE} -c:a alac -metadata genre=XX")
    named = atom(b"\xa9gen", atom(b"data", struct.pack(">II2s", 1, 0, b"XX")))
    numeric = atom(b"gnre", atom(b"data", struct.pack(">IIH", 0, 0, 18)))
    lib.add("formats/alac gnre.m4a", alac.replace(named, numeric), "ALAC, numeric gnre atom")

    case = "fragmented, with absolute offsets: a plain mutagen save ruins the audio"
    fragments = "-c:a aac -movflags frag_keyframe+empty_moov -frag_duration 500000"
    add("fragmented.m4a", fragments, case, "skipped")

    info = lib.encode("wav", f"{TITLE} -metadata genre=Blues").replace(b"Title", b"Caf\xe9s", 1)
    lib.add("formats/riff info.wav", info, "WAV with only LIST/INFO tags, in Latin-1")
    piped = bytearray(lib.encode("wav"))
    size_at = piped.index(b"data") + 4
    piped[4:8] = piped[size_at : size_at + 4] = b"\xff" * 4
    lib.add("formats/piped.wav", bytes(piped), "WAV whose chunk sizes were never set", "skipped")
    add("aiff.aiff", "-write_id3v2 1 -id3v2_version 3", "AIFF with an ID3v2.3 chunk")
    add("wma.wma", "-c:a wmav2 -metadata genre=Blues", "WMA: mutagen moves Author when it saves")
    add("wavpack.wv", "-metadata genre=Blues", "WavPack with APEv2")
    add("sun.au", "-ac 1 -ar 22050", "AU: decodes, but has nowhere to put tags", "skipped")


def add_signals(lib: Library) -> None:
    silent = lib.encode("flac", "-af volume=0")
    lib.add("signals/silent.flac", silent, "digital silence", "skipped")
    lib.add("signals/blip.mp3", lib.encode("mp3", f"{MP3} -t 0.3"), "0.3 s long", "skipped")
    opposed = lib.encode("flac", "-af pan=stereo|c0=c0|c1=-1*c0")
    lib.add("signals/anti-phase.flac", opposed, "right = -left: the mono mix is silent")
    lib.add("broken/empty.mp3", b"", "zero bytes", "error")
    lib.add("broken/web page.mp3", b"<html>Not found</html>\n" * 50, "failed download", "error")
    aac = lib.encode("m4a", "-c:a aac")
    lib.add("broken/truncated.m4a", aac[: len(aac) // 2], "cut off before its index", "error")
    lib.add("names/really aac.mp3", aac, "wrong extension: MP4 named .mp3")


def add_names(lib: Library) -> None:
    mp3 = id3v2(3, text(TIT2="Title"), 512) + lib.mp3
    for name, case in [
        ("LOUD.MP3", "upper-case extension"),
        ("really mp3.flac", "wrong extension: MP3 named .flac"),
        ("Bjo\u0308rk \u6771\u4eac \U0001f3b5.mp3", "non-ASCII name, decomposed accent"),
        (os.fsdecode(b"caf\xe9.mp3") if os.name == "posix" else "cafe.mp3", "name not in UTF-8"),
        ("[bold] live [2003].mp3", "brackets that read as markup or as a glob"),
        ('=1+1, "quoted".mp3', "reads as a spreadsheet formula; needs CSV quoting"),
        ("-n.mp3", "reads as a command-line option"),
        ("Live: 1976.mp3", "as a relative path, FFmpeg can take a colon for a protocol"),
        ("long " * 50 + "x.mp3", "255-byte name: no room for a temporary suffix"),
    ]:
        lib.add(f"names/{name}", mp3, case)

    apple_double = struct.pack(">II16sH", 0x51607, 0x20000, b"Mac OS X".ljust(16), 0)
    lib.add_clutter("names/._LOUD.MP3", apple_double.ljust(4096, b"\0"), "AppleDouble file")
    lib.add_clutter("flac/cover.jpg", lib.cover, "cover image")
    cue = b'FILE "album rip.flac" WAVE\n  TRACK 01 AUDIO\n    INDEX 01 00:00:00\n'
    lib.add_clutter("flac/album rip.cue", cue, "cue sheet")
    lib.add_clutter("playlist.m3u", b"#EXTM3U\nnames/LOUD.MP3\n", "playlist")


def add_links(lib: Library) -> None:
    def symlink(name: str, target: str, case: str, expected: Outcome, audio: bool) -> None:
        lib.place(f"links/{name}", lambda path: path.symlink_to(target), case, expected, audio)

    lib.add("links/read-only.mp3", lib.mp3, "mode 0444", "skipped").chmod(0o444)
    case = "hard-linked pair: a rename splits it, an in-place write changes both"
    first = lib.add("links/hard a.mp3", lib.mp3, case, "skipped")
    lib.place("links/hard b.mp3", lambda path: os.link(first, path), case, "skipped", audio=True)
    symlink("alias.mp3", "../names/LOUD.MP3", "link to a file listed already", "skipped", True)
    symlink("dangling.mp3", "gone.mp3", "link to nothing", "error", True)
    symlink("loop", "..", "link to the parent folder", "skipped", False)


def build(source: Path, root: Path) -> list[dict[str, str | bool]]:
    """Fill `root` with encodings of any clip, and list what is there."""
    with tempfile.TemporaryDirectory() as scratch:
        lib = Library(source, root, Path(scratch))
        for add in (
            add_mp3_tags,
            add_mp3_streams,
            add_flac,
            add_other_formats,
            add_signals,
            add_names,
            add_links,
        ):
            add(lib)
    return lib.entries
