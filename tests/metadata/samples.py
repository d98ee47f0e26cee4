"""Tiny files of every container, assembled around the tones in files/, and what must hold for any file."""

import contextlib
import io
import struct
import uuid
from pathlib import Path

from mutagen import MutagenError
from mutagen.ogg import OggPage

from audiotag.metadata import Labels, Policy, plan
from audiotag.metadata.containers import open_container
from audiotag.metadata.editing import Edit, apply, revert
from audiotag.metadata.reading import summarise
from audiotag.metadata.rewrite import verify
from audiotag.metadata.source import Source, Unwritable
from metadata.messy_library import atom, id3v1, id3v2, synchsafe, text

TONES = {
    path.suffix[1:]: path.read_bytes() for path in sorted(Path(__file__).with_name("files").glob("tone.*"))
}
LABELS = Labels(("Jazz", "Soul", "Funk"), ("Calm", "Happy"), ("piano",), "test")
REPLACE = Policy("replace")
MP3 = TONES["mp3"][TONES["mp3"].index(b"\xff\xe3") :]
WAVPACK = TONES["wv"][: TONES["wv"].index(b"APETAGEX")]


def parse(data):
    return open_container(Source(io.BytesIO(data)))


def tags_of(data):
    return summarise(parse(data))


def _rewritten(container, target):
    file = io.BytesIO(b"".join(container.source.chunks(container.render(*target))))
    verify(container, target, file)
    return file.getvalue()


def written(data, labels=LABELS, policy=REPLACE):
    """(the file's bytes after a write, the journal's record), as a run would make them, but in memory."""
    container = parse(data)
    tags = summarise(container)
    if tags.unwritable:
        raise Unwritable(tags.unwritable)
    if not (changes := plan(tags, labels, policy)):
        return data, None
    target, edit = apply(container, changes)
    return _rewritten(container, target), Edit.from_json(edit.to_json())


def undone(data, edit):
    container = parse(data)
    return _rewritten(container, revert(container, edit)[0])


def check_any_bytes(data):
    """Any input is either refused, or tagged so that a second write is idle and undo restores it."""
    data = with_checksums(data)
    try:
        new, edit = written(data)
    except Unwritable as error:
        return "failed the check" if "failed its check" in str(error) else "refused"
    assert written(new) == (new, None)
    if edit:
        back = undone(new, edit)
        assert parse(back).stored == parse(data).stored
        assert parse(data).matches(parse(back))
    return "tagged"


def flagged(tag, flags, body=None):
    """An ID3v2 tag with header flags, and perhaps another body."""
    body = tag[10:] if body is None else body
    header = tag[3:5] + bytes([flags]) + synchsafe(len(body))
    return b"ID3" + header + body + (b"3DI" + header if flags & 0x10 else b"")


def apev2(items, header=True, version=2000):
    body = b"".join(struct.pack("<II", len(value), 0) + key + b"\0" + value for key, value in items)

    def block(flags):
        return struct.pack("<8s4I8x", b"APETAGEX", version, len(body) + 32, len(items), flags)

    return block(0xA0000000) + body + block(0x80000000) if header else body + block(0)


def comments(items, vendor=b"vendor"):
    sized = [struct.pack("<I", len(item)) + item for item in (vendor, *items)]
    return sized[0] + struct.pack("<I", len(items)) + b"".join(sized[1:])


def flac(*blocks):
    """The FLAC tone with these (type, body) after its stream information."""
    blocks = [(0, TONES["flac"][8:42]), *blocks]
    head = b"".join(
        bytes([kind | 0x80 * (number == len(blocks))]) + len(body).to_bytes(3) + body
        for number, (kind, body) in enumerate(blocks, 1)
    )
    return b"fLaC" + head + TONES["flac"][TONES["flac"].index(b"\xff\xf8", 42) :]


def ogg_pages(data):
    file, pages = io.BytesIO(data), []
    while file.tell() < len(data):
        pages.append(OggPage(file))
    return pages


def with_checksums(data):
    """Mend the checksums of any Ogg pages at the start, so that damage reaches the comment parser."""
    file, pages = io.BytesIO(data), b""
    with contextlib.suppress(MutagenError, EOFError):
        while True:
            pages += OggPage(file).write()
    return pages + data[len(pages) :]


def ogg(kind, items, page_bytes=4096):
    """The Vorbis ("ogg") or Opus tone with these comments."""
    first, second, *rest = ogg_pages(TONES[kind])
    packet = b"OpusTags" + comments(items) if kind == "opus" else b"\3vorbis" + comments(items) + b"\1"
    pages = [first, *OggPage.from_packets([packet, *second.packets[1:]], 1, page_bytes, 0), *rest]
    for number, page in enumerate(pages):
        page.sequence, page.serial = number, first.serial
    return b"".join(page.write() for page in pages)


def item(kind, value, data_type=1):
    return atom(kind, atom(b"data", struct.pack(">II", data_type, 0) + value))


def meta(items, after=b"", version=bytes(4), handler=b"mdir"):
    hdlr = atom(b"hdlr", bytes(8) + handler + b"appl" + bytes(9))
    return atom(b"meta", version + hdlr + atom(b"ilst", b"".join(items)) + after)


def mp4(user_data, index_first=True):
    """The AAC tone with these bytes in place of its `udta` atom."""
    data = TONES["m4a"]
    start, udta, table = (data.index(kind) - 4 for kind in (b"moov", b"udta", b"stco"))
    stop = start + int.from_bytes(data[start : start + 4])
    moov_bytes = udta - start + len(user_data)
    offset = int.from_bytes(data[table + 16 : table + 20]) - (stop - start) + moov_bytes * index_first
    moov = atom(
        b"moov", data[start + 8 : table + 16] + offset.to_bytes(4) + data[table + 20 : udta] + user_data
    )
    return data[:start] + (moov + data[stop:] if index_first else data[stop:] + moov)


def chunk(name, body, order="little"):
    return name + len(body).to_bytes(4, order) + body + bytes(len(body) % 2)


def wave(before=b"", after=b"", samples=bytes(range(200))):
    fmt = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 1, 8000, 8000, 1, 8))
    return chunk(b"RIFF", b"WAVE" + fmt + before + chunk(b"data", samples) + after)


def wma(attributes):
    """The WMA tone with these (name, value) as its extended content description, or with none."""
    data, guid = TONES["wma"], uuid.UUID("d2d0a440-e307-11d2-97f0-00a0c95ea850").bytes_le
    start = data.index(guid)
    stop = start + int.from_bytes(data[start + 16 : start + 24], "little")
    body = struct.pack("<H", len(attributes))
    for name, value in attributes:
        name = f"{name}\0".encode("utf-16-le")
        body += struct.pack("<H", len(name)) + name + struct.pack("<HH", 0, len(value)) + value
    new = guid + struct.pack("<Q", 24 + len(body)) + body if attributes else b""
    size, count = struct.unpack_from("<QI", data, 16)
    sizes = struct.pack("<QI", size + len(new) - (stop - start), count - (not new))
    return data[:16] + sizes + data[28:start] + new + data[stop:]


_FRAMES = [*text(TIT2="Title", TCON="(17)"), ("PRIV", b"owner\0\xff\xe0\xff\0" * 20)]
_V23, _V24 = id3v2(3, _FRAMES), id3v2(4, _FRAMES)
_UNSYNCHRONISED = _V23[10:].replace(b"\xff", b"\xff\0")
_ITEMS = [item(b"\xa9nam", b"Title"), item(b"gnre", b"\0\x12", 0)]
_COMMENTS = [b"TITLE=Caf\xe9", b"Genre=Rock", b"no equals sign", b"GENRE=Pop"]
_APE = [(b"Title", b"Title"), (b"Genre", b"Rock\0Pop")]
_INFO = chunk(b"LIST", b"INFO" + chunk(b"INAM", b"Title\0") + chunk(b"IGNR", b"Rock\0"))
_MAC = struct.pack("<4sI7I16x", b"MAC ", 3990, 52, 24, 0, 0, 100, 0, 0) + bytes(124)

ODD = {  # parser: {case: a file that must be tagged}
    "id3": {
        "untagged": MP3,
        "v2.2": id3v2(2, text(TT2="Title", TCO="(17)"), 20) + MP3,
        "empty tag over v1": id3v2(3, [], 20) + MP3 + id3v1(b"Title", 17),
        "unsynchronised": flagged(_V23, 0x80, _UNSYNCHRONISED) + MP3,
        "extended header": flagged(_V23, 0x40, b"\0\0\0\6\0\0\0\0\0\x09" + _V23[10:] + bytes(9)) + MP3,
        "false extended flag": flagged(_V23, 0x40) + MP3,
        "footer": flagged(_V24, 0x10) + MP3,
        "v2.4 with plain sizes": b"ID3\4" + _V23[4:] + MP3,
        "junk in padding": flagged(_V23, 0, _V23[10:] + bytes(20) + b"left over") + MP3,
        "stacked": _V23 + id3v2(4, text(TPE1="Artist")) + MP3,
        "starts in mid-frame": MP3[200:],
    },
    "trailers": {
        "v1": MP3 + id3v1(b"\xcf\xe5\xf1\xed\xff", 17),
        "APEv2, Lyrics3, v1": MP3 + apev2(_APE) + b"LYRICSBEGIN000011LYRICS200" + id3v1(b"Title", 255),
        "appended v2.4": MP3 + flagged(_V24, 0x10),
    },
    "flac": {
        "no comments": flac(),
        "no padding": flac((4, comments(_COMMENTS)), (2, b"applDATA")),
        "padding first": flac((1, bytes(300)), (4, comments(_COMMENTS)), (1, bytes(5))),
        "only ID3": _V23 + flac((4, comments([]))) + id3v1(b"Title", 17),
    },
    "ogg": {
        "vorbis": ogg("ogg", _COMMENTS),
        "opus over pages": ogg("opus", [*_COMMENTS, b"LONG=" + bytes(600)], 255),
        "chained": TONES["opus"] + TONES["opus"],
    },
    "mp4": {
        "no udta": mp4(b""),
        "no meta": mp4(atom(b"udta", atom(b"name", b"x") + bytes(4))),
        "index last": mp4(atom(b"udta", meta(_ITEMS)), index_first=False),
        "padded": mp4(atom(b"udta", meta(_ITEMS, atom(b"free", bytes(600))))),
        "QuickTime meta": mp4(atom(b"udta", meta(_ITEMS, version=b""))),
    },
    "iff": {
        "INFO": wave(_INFO),
        "tag before samples": wave(chunk(b"ID3 ", _V24 + b"\0"), _INFO),
        "pad byte missing": wave(samples=bytes(201))[:-1],
        "v1 after the form": wave() + id3v1(b"Title", 17),
        "aiff": TONES["aiff"],
    },
    "apev2": {
        "untagged": WAVPACK,
        "v1 only": WAVPACK + id3v1(b"Title", 17),
        "no header, then v1": WAVPACK + apev2(_APE, header=False) + id3v1(b"Title", 17),
        "monkey": _MAC + apev2(_APE),
    },
    "asf": {
        "plain": TONES["wma"],
        "no attributes": wma([]),
        "two genres": wma([("WM/Genre", f"{name}\0".encode("utf-16-le")) for name in ("Rock", "Pop")]),
    },
}
ODD_CASES = {f"{parser}: {case}": data for parser, cases in ODD.items() for case, data in cases.items()}
