"""Each container's bytes: what is written, what is refused, and that the check catches a bad copy."""

import io
import json
import struct
import subprocess
import zlib

import mutagen
import pytest

from audiotag.metadata import Labels, Policy, plan, read_tags
from audiotag.metadata.editing import apply
from audiotag.metadata.rewrite import verify
from audiotag.metadata.source import MAX_PARTS, MAX_TAG_BYTES, Unwritable
from metadata import samples
from metadata.messy_library import atom, id3v1, id3v2, synchsafe, text
from metadata.samples import LABELS, MP3, ODD_CASES, REPLACE, TONES, WAVPACK, tags_of, undone, written
from metadata.tag_snapshot import audio_hash, fields, harm

FILES = TONES | ODD_CASES
ALL = "Jazz; Soul; Funk; Calm; Happy; piano"


@pytest.mark.parametrize("name", FILES)
def test_write_and_undo(name):
    old = FILES[name]
    new, edit = written(old)
    assert tags_of(new).genre[0] == "Jazz"
    assert tags_of(new).title == tags_of(old).title
    assert harm(old, new) == []
    assert audio_hash(new) == audio_hash(old)
    assert written(new) == (new, None)
    assert undone(new, edit) == old


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (TONES["mp3"], {"TCON": ["Jazz", "Soul"], "TMOO": ["Calm", "Happy"], "TXXX:AUDIOTAG_TAGS": [ALL]}),
        (MP3, {"TCON": ["Jazz"], "TXXX:mood": ["Calm; Happy"], "TXXX:AUDIOTAG_TAGS": [ALL]}),
        (ODD_CASES["id3: v2.2"], {"TCON": ["Jazz"], "TXXX:mood": ["Calm; Happy"]}),
        *(
            (TONES[name], {"GENRE": ["Jazz", "Soul"], "MOOD": ["Calm", "Happy"], "AUDIOTAG_TAGS": [ALL]})
            for name in ("flac", "ogg", "opus", "wv")
        ),
        *((TONES[name], {"TCON": ["Jazz"], "TXXX:mood": ["Calm; Happy"]}) for name in ("wav", "aiff")),
        (TONES["m4a"], {"©gen": ["Jazz", "Soul"], "----:com.apple.iTunes:MOOD": [b"Calm", b"Happy"]}),
        (TONES["wma"], {"WM/Genre": ["Jazz"], "WM/Mood": ["Calm; Happy"], "AUDIOTAG_TAGS": [ALL]}),
    ],
    ids=lambda value: "",
)
def test_the_field_table(data, expected):
    tags = mutagen.File(io.BytesIO(written(data)[0])).tags
    assert {key: list(tags[key]) for key in expected} == expected


@pytest.mark.usefixtures("ffmpeg")
def test_ffprobe_reads_the_genre(track):
    track.write_bytes(written(track.read_bytes(), Labels(("Fado Canção 東京",)))[0])
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_entries", "format_tags:stream_tags", track]
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    tags = found["format"].get("tags", {}) | found["streams"][0].get("tags", {})
    tags = {key.lower(): value for key, value in tags.items()}
    assert tags["title"] == "Title"
    if track.suffix != ".wav":  # FFmpeg shows a WAV file's INFO chunk instead
        assert tags["genre"] == "Fado Canção 東京"


@pytest.mark.parametrize(
    "name",
    [
        "id3: v2.2",
        "id3: unsynchronised",
        "trailers: v1",
        "trailers: appended v2.4",
        "flac: only ID3",
        "trailers: APEv2, Lyrics3, v1",
        "mp4: padded",
        "iff: INFO",
        "apev2: v1 only",
        "asf: two genres",
    ],
)
def test_a_genre_anywhere_is_kept(name):
    new, _ = written(FILES[name], policy=Policy())
    assert tags_of(new).user_genres[0] == tags_of(new).genre[0] == "Rock"
    assert tags_of(new).mood == LABELS.moods


def test_a_new_tag_does_not_hide_id3v1():
    lines = fields(written(FILES["trailers: v1"], policy=Policy())[0])
    assert {
        r"ID3v2.3/TIT2 = \x00\xcf\xe5\xf1\xed\xff",
        r"ID3v2.3/TPE1 = \x00V1 Artist",
        r"ID3v2.3/TALB = \x00V1 Album",
        r"ID3v2.3/TYER = \x001999",
        r"ID3v2.3/TRCK = \x007",
        r"ID3v2.3/COMM = \x00XXX\x00v1 comment",
        r"ID3v2.3/TCON = \x00Rock",
    } < set(lines)


@pytest.mark.parametrize("name", ["flac: padding first", "mp4: padded"])
def test_padding_keeps_the_audio_in_place(name):
    assert len(written(FILES[name], Labels(("Jazz",)))[0]) == len(FILES[name])


@pytest.mark.parametrize("name", ["wv", "wav", "aiff"])
def test_our_field_names_never_pass_for_id3v1(name):
    for length in range(1, 130):
        new, edit = written(TONES[name], Labels(("Jazz",), tagger="x" * length), Policy(fields=("genre",)))
        assert new[-128:-125] != b"TAG" or new[-131:-123] == b"APETAGEX"
        assert undone(new, edit) == TONES[name]


@pytest.mark.parametrize("kind", ["ogg", "opus"])
@pytest.mark.parametrize("n_bytes", [0, 150, 60_000, 64_450, 125_000])
def test_ogg_comments_that_outgrow_their_page(kind, n_bytes):
    old = samples.ogg(kind, [b"ART=" + b"x" * n_bytes], page_bytes=255 * 253) + TONES["opus"]
    new, edit = written(old, Labels(("Jazz",), others=("y" * 33_000,)))
    pages = samples.ogg_pages(new)
    assert b"".join(page.write() for page in pages) == new  # the checksums are right
    assert len(pages) > len(samples.ogg_pages(old))
    assert [page.sequence for page in pages] == [*range(len(pages) - 3), 0, 1, 2]
    assert audio_hash(new) == audio_hash(old)
    assert undone(new, edit) == old


def _frame(name, flags, payload):
    return name + len(payload).to_bytes(4) + flags + payload


_TAG = id3v2(3, text(TIT2="Title", TCON="Rock"))
_COMPRESSED = _frame(b"TCON", b"\0\x80", b"\0\0\0\5" + zlib.compress(b"\0Rock"))
_FRAGMENT = atom(b"moof", atom(b"traf", atom(b"tfhd", struct.pack(">IIQ", 1, 1, 2000))))
_FIRST, _SECOND, *_ = (page.write() for page in samples.ogg_pages(TONES["opus"]))
_STRANGER = samples.ogg_pages(TONES["opus"])[0]
_STRANGER.serial += 1
REFUSED = {
    "not in a format": [b"", b"<html>" * 99, _TAG + bytes(999), bytes(range(1, 255)) * 20 + MP3],
    "not supported": [b".snd" + MP3, b"\x1aE\xdf\xa3" + MP3, b"RF64" + TONES["wav"][4:]],
    "second tag": [_TAG + _TAG + MP3, samples.flac(*[(4, samples.comments([b"GENRE=Rock"]))] * 2)],
    "compressed": [samples.flagged(_TAG, 0, _COMPRESSED) + MP3, samples.flagged(id3v2(2, [], 9), 0x40) + MP3],
    "wrong checksum": [TONES["opus"].replace(b"Title", b"Tytle")],
    "checksum": [samples.flagged(_TAG, 0x40, b"\0\0\0\x0a\x80" + bytes(9) + _TAG[10:]) + MP3],
    "cut off": [
        _TAG[:-3],
        samples.flagged(_TAG, 0, _TAG[10:-2]) + MP3,
        *(TONES[name][:120] for name in ("flac", "ogg", "m4a", "wma")),
        TONES["wav"][:-100],
        WAVPACK[:-10],
        FILES["apev2: monkey"][:150],
    ],
    "two ways": [samples.flagged(id3v2(4, []), 0, _frame(b"PRIV", b"\0\0", b"\0x" * 128) + b"\0junk") + MP3],
    "pipe": [samples.wave(samples=b"") + bytes(range(200))],
    "fragmented": [TONES["m4a"] + _FRAGMENT, TONES["m4a"] + atom(b"mfra", b"")],
    "iTunes kind": [samples.mp4(atom(b"udta", samples.meta([], handler=b"mdta")))],
    "interleaved": [_FIRST + _STRANGER.write() + _SECOND],
    "APEv1": [WAVPACK + samples.apev2([(b"Title", b"x")], header=False, version=1000)],
    "newer release": [samples.flac((4, samples.comments([b'AUDIOTAG={"v":2}'])))],
    "limit of 100,000": [samples.flac((4, samples.comments([b""] * (MAX_PARTS + 1))))],
}


@pytest.mark.parametrize(
    ("reason", "data"),
    [(reason, data) for reason in REFUSED for data in REFUSED[reason]],
    ids=lambda v: str(v)[:20],
)
def test_refusals_are_known_on_reading(tmp_path, reason, data):
    (tmp_path / "file").write_bytes(data)
    tags = read_tags(tmp_path / "file")
    assert reason in tags.unwritable
    assert plan(tags, LABELS, REPLACE) == ()


def test_an_oversized_tag_is_refused_unread(mp3):
    with open(mp3, "wb") as file:
        file.write(b"ID3\3\0\0" + synchsafe(MAX_TAG_BYTES + 1))
        file.truncate(2 * MAX_TAG_BYTES)
    assert "limit of 32 MB" in read_tags(mp3).unwritable


def test_an_unwritable_file_still_shows_its_tags():
    tags = tags_of(b".snd" + bytes(99) + id3v1(b"Title", 17))
    assert (tags.title, tags.user_genres) == ("Title", ("Rock",))


def test_a_label_that_would_read_back_as_another_is_refused():
    with pytest.raises(Unwritable, match="cannot hold the genre '80'"):
        written(MP3, Labels(("80",)))


@pytest.mark.parametrize("name", TONES)
def test_the_check_catches_any_wrong_byte_that_matters(name):
    """Flip each byte of a good copy in turn. What the check lets through has the same audio and fields."""
    container = samples.parse(TONES[name])
    target, _ = apply(container, plan(tags_of(TONES[name]), LABELS, REPLACE))
    good, _ = written(TONES[name])
    n_caught = 0
    for at in range(len(good)):
        bad = good[:at] + bytes([good[at] ^ 0x04]) + good[at + 1 :]
        try:
            verify(container, target, io.BytesIO(bad))
        except Unwritable:
            n_caught += 1
        else:
            assert good[at] == 0 or audio_hash(bad) == audio_hash(good), at
            assert fields(bad) == fields(good), at
    assert n_caught > len(good) / 3


def test_the_check_catches_mp4_offsets_that_did_not_move():
    old = TONES["m4a"]
    container = samples.parse(old)
    target, _ = apply(container, plan(tags_of(old), LABELS, REPLACE))
    new, _ = written(old)
    table = slice(old.index(b"stco"), old.index(b"stco") + 16)
    stale = new.replace(new[table], old[table])
    assert audio_hash(stale) != audio_hash(old)
    with pytest.raises(Unwritable, match="failed its check"):
        verify(container, target, io.BytesIO(stale))
