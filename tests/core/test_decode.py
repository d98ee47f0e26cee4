import io
import itertools
from pathlib import Path

import mutagen
import numpy as np
import pytest
import soundfile
from mutagen.id3 import COMM, ID3
from mutagen.ogg import OggPage

from audiotag.audio.decode import Source, load
from audiotag.errors import FileError

RATE_HZ, SECONDS = 44_100, 38
FORMATS = {
    "a.mp3": "",
    "no xing.mp3": "-q:a 5 -write_xing 0",
    "a.flac": "",
    "a.ogg": "-c:a libvorbis",
    "a.opus": "-compression_level 0",
    "aac.m4a": "-aac_coder fast",
    "alac.m4a": "-c:a alac",
    "a.wav": "",
    "a.aiff": "",
    "a.wv": "",
    "a.wma": "",
}


def pitch_hz(audio, rate_hz):
    return np.abs(np.fft.rfft(audio)).argmax() * rate_hz / len(audio)


def tone(pitch_hz, seconds, rate_hz=RATE_HZ):
    return 0.25 * np.sin(2 * np.pi * pitch_hz * np.arange(int(seconds * rate_hz)) / rate_hz)


@pytest.fixture(scope="module")
def staircase(tmp_path_factory, write_audio):
    """Second n has the pitch 200 + 50 n, so a window shows where it came from."""
    steps = np.concatenate([tone(200 + 50 * second, 1) for second in range(SECONDS)])
    steps += np.random.default_rng(0).normal(0, 0.01, len(steps))
    return write_audio(tmp_path_factory.mktemp("audio") / "staircase.wav", np.c_[steps, steps], RATE_HZ)


@pytest.mark.parametrize("name", FORMATS)
def test_length_level_windows_and_identity(staircase, ffmpeg, tmp_path, name):
    path = tmp_path / name
    ffmpeg("-i", staircase, *FORMATS[name].split(), path)
    with Source(path) as source:
        assert source.seekable
        assert source.duration_s == pytest.approx(SECONDS, abs=0.15)
        for second in (17, 0, 28, 3):
            window = source.window(second + 0.1, 12_800, 16_000)
            assert len(window) == 12_800
            assert pitch_hz(window, 16_000) == pytest.approx(200 + 50 * second, abs=2)
            assert window.std() == pytest.approx(0.25 / np.sqrt(2), rel=0.08)
        assert len(source.window(SECONDS + 5, 16_000, 16_000)) < 16_000
        identities = source.identity(), source.identity(sampled=True)
        trail = source.trail
    assert len(load(path, 8000)) == pytest.approx(8000 * SECONDS, abs=1200)

    tags = mutagen.File(path)
    if tags.tags is None:
        tags.add_tags()
    tags.save(**{} if name == "a.wv" else {"padding": lambda _: 50_000})
    with Source(path.rename(tmp_path / "renamed: 1.bin")) as source:
        assert (source.identity(), source.identity(sampled=True)) == identities
        assert source.holds(trail[:4])
        assert not source.holds([(start_s + 1, count, crc) for start_s, count, crc in trail[:1]])


@pytest.mark.parametrize("rate_hz", [8000, 16_000, 44_100, 44_101, 96_000])
def test_a_window_is_that_part_of_the_whole_whatever_was_heard_before(tmp_path, write_audio, rate_hz):
    path = write_audio(tmp_path / "a.wav", tone(440, 6, rate_hz) + tone(1234.5, 6, rate_hz), rate_hz)
    with Source(path) as source:
        first, _, again = (source.window(s, n, 16_000) for s, n in [(2, 9000), (4.3, 777), (2, 9000)])
    np.testing.assert_array_equal(first, again)
    np.testing.assert_allclose(first[50:], load(path, 16_000)[32_050:41_000], atol=1e-3)


@pytest.mark.parametrize("name", ["a.mp3", "a.flac", "a.ogg", "a.opus", "aac.m4a"])
def test_the_onset_is_where_the_silence_ends(ffmpeg, tmp_path, write_audio, name):
    original = write_audio(tmp_path / "in.wav", np.r_[np.zeros(round(2.34 * RATE_HZ)), tone(440, 1)], RATE_HZ)
    ffmpeg("-i", original, *FORMATS[name].split(), tmp_path / name)
    with Source(tmp_path / name) as source:
        assert source.onset_s == pytest.approx(2.34, abs=0.03)


def test_an_mp3_window_equals_that_part_of_the_whole(staircase, ffmpeg, tmp_path):
    ffmpeg("-i", staircase, "-ar", 32_000, tmp_path / "a.mp3")
    window = load(tmp_path / "a.mp3", 16_000, start_s=12, length_s=2)
    assert np.abs(window - load(tmp_path / "a.mp3", 16_000)[192_000:224_000]).std() < 0.02


def test_tracks_that_are_mostly_silent_keep_their_own_identity(tmp_path, write_audio):
    identities = set()
    for pitch in (300, 400):
        with Source(
            write_audio(tmp_path / f"{pitch}.wav", np.r_[tone(pitch, 1), np.zeros(20 * RATE_HZ)])
        ) as s:
            identities.add(s.identity(sampled=True))
    assert len(identities) == 2


@pytest.mark.parametrize(("suffix", "options"), [("mp3", "-ar 22050 -ac 1"), ("ogg", "-serial_offset 9")])
def test_joined_files_are_heard_to_the_end(staircase, ffmpeg, tmp_path, suffix, options):
    first, second, joined = (tmp_path / f"{name}.{suffix}" for name in "abc")
    ffmpeg("-i", staircase, "-t", 5, first)
    ffmpeg("-i", staircase, "-ss", 20, "-t", 10, *options.split(), second)
    joined.write_bytes(first.read_bytes() + second.read_bytes())
    with Source(joined) as source:
        assert source.duration_s == pytest.approx(15, rel=0.06)
    assert len(load(joined, 8000)) == pytest.approx(15 * 8000, rel=0.02)
    assert pitch_hz(load(joined, 8000, start_s=13.2, length_s=0.6), 8000) == pytest.approx(1600, abs=3)


@pytest.mark.parametrize("name", ["a.mp3", "a.flac", "a.wav"])
def test_a_header_that_claims_too_much_is_not_believed(staircase, ffmpeg, tmp_path, name):
    path = tmp_path / name
    ffmpeg("-i", staircase, path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with Source(path) as source:
        assert source.duration_s == pytest.approx(SECONDS / 2, abs=1)


def test_an_ogg_that_ends_before_its_last_packet_has_its_true_length(staircase, ffmpeg, tmp_path):
    path = tmp_path / "a.ogg"
    ffmpeg("-i", staircase, "-t", 4.5, "-c:a", "libvorbis", path)
    data = path.read_bytes()
    start = data.rindex(b"OggS")
    page = OggPage(io.BytesIO(data[start:]))
    page.position -= 3000
    path.write_bytes(data[:start] + page.write())
    with Source(path) as source:
        assert source.duration_s == pytest.approx(4.5, abs=0.1)


def test_windows_are_in_place_where_ogg_packets_span_pages(staircase, ffmpeg, tmp_path):
    path = tmp_path / "a.ogg"
    ffmpeg("-i", staircase, "-t", 8, "-c:a", "libvorbis", "-q:a", 8, path)
    file, pages = io.BytesIO(path.read_bytes()), []
    while file.tell() < path.stat().st_size:
        pages.append(OggPage(file))
    for page, following in itertools.pairwise(pages[2:]):
        if len(first := following.packets[0]) > 255:
            page.packets.append(first[:255])
            following.packets[0] = first[255:]
            page.complete, following.continued = False, True
    assert sum(page.continued for page in pages) > 3
    path.write_bytes(b"".join(page.write() for page in pages))
    whole = load(path, RATE_HZ)
    with Source(path) as source:
        for start in range(RATE_HZ, 7 * RATE_HZ, 12_345):
            window = source.window(start / RATE_HZ, 2000, RATE_HZ)
            np.testing.assert_allclose(window, whole[start : start + 2000], atol=1e-4)


def test_a_vorbis_file_keeps_the_identity_that_taggers_have_stored():
    with Source(Path(__file__).with_name("files") / "plucks.ogg") as source:
        assert source.identity(sampled=True) == "e772f35d3dee2ca27eded43b5492d540"


def test_the_gapless_comment_of_itunes_is_no_part_of_the_identity(staircase, ffmpeg, tmp_path):
    path = tmp_path / "a.mp3"
    ffmpeg("-i", staircase, "-write_xing", 0, path)
    with Source(path) as source:
        before = source.identity(), source.identity(sampled=True)
    tags = ID3(path)
    text = f" 00000000 00000210 00000400 {SECONDS * RATE_HZ:016X}" + " 00000000" * 8
    tags.add(COMM(encoding=0, lang="eng", desc="iTunSMPB", text=text))
    tags.save()
    with Source(path) as source:
        assert (source.identity(), source.identity(sampled=True)) == before


def test_tags_that_are_not_utf8_do_not_stop_decoding(tmp_path, write_audio):
    path = write_audio(tmp_path / "a.flac", tone(440, 1), RATE_HZ)
    tags = mutagen.File(path)
    tags["title"] = "caf?"
    tags.save()
    path.write_bytes(path.read_bytes().replace(b"=caf?", b"=caf\xe9"))
    assert len(load(path, RATE_HZ)) == RATE_HZ


def test_a_hole_costs_only_its_packets(staircase, ffmpeg, tmp_path):
    path = tmp_path / "a.mp3"
    ffmpeg("-i", staircase, path)
    data = bytearray(path.read_bytes())
    data[100_000:110_000] = np.random.default_rng(0).bytes(10_000)
    path.write_bytes(data)
    assert len(load(path, 8000)) > (SECONDS - 2) * 8000


def test_mono_is_the_mean_unless_the_channels_cancel(tmp_path, write_audio):
    left = tone(440, 1)
    for right, level in [(left, 1), (0 * left, 0.5), (-left, 1)]:
        mono = load(write_audio(tmp_path / "a.wav", np.c_[left, right], RATE_HZ), RATE_HZ)
        np.testing.assert_allclose(mono, level * left, atol=1e-4)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "PCM_U8", "DOUBLE"])
def test_every_sample_format_has_the_same_scale(tmp_path, subtype):
    soundfile.write(tmp_path / "a.wav", np.c_[tone(440, 1), tone(660, 1)], RATE_HZ, subtype=subtype)
    expected = soundfile.read(tmp_path / "a.wav")[0].mean(axis=1)
    np.testing.assert_allclose(load(tmp_path / "a.wav", RATE_HZ), expected, atol=1e-7)


def test_samples_that_are_not_numbers_do_not_spread(tmp_path):
    audio = tone(440, 2)
    audio[[100, 200]] = np.nan, np.inf
    soundfile.write(tmp_path / "a.wav", audio, RATE_HZ, subtype="FLOAT")
    mono = load(tmp_path / "a.wav", 16_000)
    assert np.isfinite(mono).all()
    assert pitch_hz(mono, 16_000) == pytest.approx(440)


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"<html>Not found</html>" * 40, "not audio|no audio")]
)
def test_what_is_not_audio_is_named(tmp_path, content, cause):
    (tmp_path / "a.mp3").write_bytes(content)
    with pytest.raises(FileError, match=f"a.mp3: .*({cause})"):
        load(tmp_path / "a.mp3", 8000)


def test_a_playlist_is_not_followed_to_other_files(tmp_path, write_audio):
    write_audio(tmp_path / "other.wav", tone(440, 1))
    (tmp_path / "list.bin").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(FileError, match="not audio"):
        load(tmp_path / "list.bin", 8000)
