"""For every parser: arbitrary fields survive, and arbitrary damage is either refused or handled."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audiotag.metadata import Labels, Policy, plan
from metadata import samples
from metadata.messy_library import atom, id3v1, id3v2
from metadata.samples import MP3, ODD, WAVPACK, check_any_bytes, tags_of, undone, written
from metadata.tag_snapshot import audio_hash, harm

BLOBS = st.binary(max_size=300)
SIZES = st.integers(0, 600)


def pairs(*names, values=BLOBS):
    return st.lists(st.tuples(st.sampled_from(names), values), max_size=6)


ID3 = st.builds(id3v2, st.sampled_from([3, 4]), pairs("TCON", "TXXX", "TIT2", "COMM", "GEOB", "XYZ1"), SIZES)
ID3V22 = st.builds(id3v2, st.just(2), pairs("TCO", "TXX", "TT2", "PIC"), SIZES)
ID3V1 = st.just(b"") | st.builds(id3v1, st.binary(max_size=30), st.integers(0, 255))
APE = st.builds(samples.apev2, pairs(b"Genre", b"mood", b"Title", b"Cover Art (Front)"), st.booleans())
COMMENTS = pairs(b"GENRE=", b"genre=", b"Mood=", b"TITLE=", b"X").map(lambda found: [a + b for a, b in found])
ITEMS = pairs(b"\xa9gen", b"gnre", b"\xa9nam", b"covr").map(lambda found: [samples.item(*p) for p in found])
FREE = st.just(b"") | SIZES.map(lambda size: atom(b"free", bytes(size)))
INFO = pairs(b"IGNR", b"INAM", b"ISFT").map(lambda found: b"".join(samples.chunk(*p) for p in found))


def joined(*parts):
    return st.tuples(*(st.just(part) if isinstance(part, bytes) else part for part in parts)).map(b"".join)


FILES = {
    "id3": joined(ID3 | ID3V22, MP3, ID3V1),
    "trailers": joined(MP3, APE | st.just(b""), ID3V1),
    "flac": st.builds(
        lambda items, blocks: samples.flac((4, samples.comments(items)), *blocks),
        COMMENTS,
        pairs(2, 99, values=st.binary(min_size=4)) | SIZES.map(lambda size: [(1, bytes(size))]),
    ),
    "ogg": st.builds(
        samples.ogg, st.sampled_from(["ogg", "opus"]), COMMENTS, st.sampled_from([255, 510, 4096])
    ),
    "mp4": st.builds(
        samples.mp4, st.builds(samples.meta, ITEMS, FREE).map(lambda m: atom(b"udta", m)), st.booleans()
    ),
    "iff": st.builds(
        samples.wave,
        INFO.map(lambda body: samples.chunk(b"LIST", b"INFO" + body)),
        st.just(b"") | ID3.map(lambda tag: samples.chunk(b"id3 ", tag)),
        st.binary(min_size=1, max_size=99),
    ),
    "apev2": joined(WAVPACK, APE, ID3V1),
    "asf": pairs("WM/Genre", "WM/Mood", "WM/Year", "Author").map(samples.wma),
}
NAMES = st.lists(st.text(min_size=1, max_size=20).map("x{}".format), max_size=3).map(tuple)
LABELS = st.builds(Labels, NAMES, NAMES, NAMES, st.text(max_size=9))
POLICIES = st.builds(Policy, st.sampled_from(["keep", "merge", "replace"]), single_value=st.booleans())


@pytest.mark.parametrize("parser", FILES)
@settings(max_examples=100)
@given(st.data(), LABELS, POLICIES)
def test_a_write_does_what_was_planned_and_no_more(parser, data, labels, policy):
    old = data.draw(FILES[parser])
    changes = plan(tags_of(old), labels, policy)
    new, edit = written(old, labels, policy)
    assert [getattr(tags_of(new), change.field) for change in changes] == [change.new for change in changes]
    assert harm(old, new) == []
    assert audio_hash(new) == audio_hash(old)
    assert (undone(new, edit) if changes else new) == old


@pytest.mark.parametrize("parser", ODD)
@settings(max_examples=150)
@given(st.data())
def test_damage_is_refused_or_handled(parser, data):
    damaged = bytearray(data.draw(st.sampled_from(list(ODD[parser].values()))))
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(damaged)))
        patch = data.draw(st.binary(max_size=8))
        damaged[at : at + data.draw(st.sampled_from([len(patch), len(patch), 0, 9999]))] = patch
    check_any_bytes(bytes(damaged))
