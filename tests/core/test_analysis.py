import os
import sqlite3
import struct
from unittest.mock import Mock

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from mutagen.flac import FLAC

from audiotag import registry
from audiotag.analysis import executors, ordered, worker
from audiotag.analysis.analyzer import Analysis, Analyzer
from audiotag.analysis.cache import Cache, Entry, default_file
from audiotag.analysis.listening import spread
from audiotag.audio.decode import Source, load
from audiotag.errors import AudiotagError, FileError, Skip, UsageError
from core.probe_plugin import CRASH_HZ, HANG_HZ, RAISE_HZ, RATE_HZ


def analyse(*paths, features=("probe",), jobs=1, **options):
    with Analyzer([registry.feature(text) for text in features], jobs, **options) as analyzer:
        return list(analyzer.run(paths))


@given(st.integers(1, 3000))
def test_the_order_of_windows_is_complete_and_even(n_windows):
    order = list(spread(n_windows))
    assert sorted(order) == list(range(n_windows))
    for count in (8, 16, 32):
        assert np.diff([0, *sorted(order[:count]), n_windows]).max() <= n_windows / count + 2


def test_streaming_gives_the_frames_of_one_call_for_each_feature(calls, song):
    path = song("a.flac", 70, Jazz=np.linspace(0.1, 1, 70))
    features = ["probe:spread=no,hop=3000", "lm"]
    (result,) = analyse(path, features=features)
    for text, frames in zip(features, result.frames, strict=True):
        feature = registry.feature(text).impl
        np.testing.assert_allclose(frames, feature.extract(load(path, feature.rate_hz)), atol=1e-3)


def test_the_cache_survives_renaming_and_retagging(calls, song):
    path = song("a.flac", Jazz=0.9)
    (cold,) = analyse(path)
    assert calls()
    tags = FLAC(path)
    tags["title"] = "New" * 9000
    tags.save()
    (warm,) = analyse(path.rename(path.with_name("b.flac")))
    assert not calls()
    np.testing.assert_array_equal(cold.frames[0], warm.frames[0])


@pytest.mark.skipif(os.name != "posix", reason="needs the time of a file's last change")
def test_new_audio_is_heard_though_the_old_mtime_is_put_back(calls, song):
    path = song("c.wav", Jazz=0.9)
    before = path.stat()
    analyse(path)
    os.utime(song("c.wav", Rock=0.9), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert analyse(path)[0].frames[0].mean(axis=0).argmax() == 1


def test_a_long_track_is_heard_again_only_after_an_edit_that_matters(calls, song):
    path = song("a.wav", 100, Jazz=0.9)
    (before,) = analyse(path, max_windows=8)
    audio, _ = soundfile.read(path, dtype="int16")

    def edited(name, second):
        copy = audio.copy()
        copy[second * RATE_HZ : (second + 1) * RATE_HZ] //= 3
        soundfile.write(path.with_name(name), copy, RATE_HZ)
        return path.with_name(name)

    calls()
    (unheard,) = analyse(edited("b.wav", 3), max_windows=8)
    assert not calls()
    np.testing.assert_array_equal(unheard.frames[0], before.frames[0])

    twin = edited("c.wav", next(spread(100)))
    for _ in range(2):
        after, original = analyse(twin, path, max_windows=8)
        assert after.audio_id == before.audio_id
        assert after.frames[0][0, 0] == pytest.approx(0.3, abs=0.01)
        np.testing.assert_array_equal(original.frames[0], before.frames[0])
    with Analyzer([registry.feature("probe")], 1, max_windows=8) as analyzer:
        for result in list(analyzer.run([twin, path])):
            np.testing.assert_array_equal(analyzer.frames(result.ref)[0], result.frames[0])


def test_after_any_edit_of_the_same_length_the_frames_are_those_of_the_new_audio(calls, song):
    path = song("a.wav", 60, Jazz=0.9)
    audio, _ = soundfile.read(path, dtype="int16")
    heard, rng = list(spread(60))[:8], np.random.default_rng(0)
    with Analyzer([registry.feature("probe")], 1, max_windows=8) as analyzer:
        for _ in range(15):
            gains = np.where(rng.random(60) < 0.07, 1 / 3, 1)
            soundfile.write(path, (audio * np.repeat(gains, RATE_HZ)).astype(np.int16), RATE_HZ)
            (result,) = analyzer.run([path])
            np.testing.assert_allclose(result.frames[0][:, 0], 0.9 * gains[heard], atol=0.01)


def test_long_tracks_keep_the_identities_that_taggers_have_stored(tmp_path):
    samples = (np.arange(40 * RATE_HZ, dtype=np.int64) ** 2 % 30_011).astype(np.int16)
    soundfile.write(tmp_path / "a.wav", samples, RATE_HZ)
    with Source(tmp_path / "a.wav") as source:
        assert (source.identity(), source.identity(sampled=True)) == (
            "4ce6f7c17f95d583d1cec72ab1b9006a",
            "390a0a189aeaaf5aea907d914a2797ed",
        )


@pytest.mark.parametrize(("seconds", "max_windows"), [(8, 8), (60, 8), (60, None)])
def test_a_silent_intro_changes_nothing(calls, song, seconds, max_windows):
    audio = load(song("a.wav", seconds, Jazz=np.arange(seconds) % 4 / 5 + 0.1), 22_050)
    dither = np.random.default_rng(0).uniform(-5e-5, 5e-5, 451_337)
    paths = [song("a.wav"), song("b.flac")]
    for path, intro in zip(paths, (dither[:0], dither), strict=True):
        soundfile.write(path, np.round(np.r_[intro, audio] * 2**15).astype(np.int16), 22_050)
    plain, delayed = analyse(*paths, max_windows=max_windows)
    np.testing.assert_array_equal(plain.frames[0], delayed.frames[0])


def test_a_sound_shorter_than_a_window_is_heard_with_the_silence_before_it(calls, song, write_audio):
    path = song("a.wav", 1, Jazz=0.8)
    write_audio(path, np.r_[np.zeros(RATE_HZ), load(path, RATE_HZ)[: RATE_HZ // 2]], RATE_HZ)
    sampled, plain = analyse(path, features=["probe", "probe:spread=no"])[0].frames
    assert [*sampled[:, 0], *plain[:, 0]] == pytest.approx([0.4, 0], abs=0.01)


def test_the_cache_drops_its_oldest_frames_at_the_limit(calls, monkeypatch):
    cache = Cache()
    for name in "abcde":
        cache.put(name, "key", Entry(np.ones((1000, 250), np.float32)))
    cache.close()
    outdated = default_file().with_name("features-1.sqlite")
    outdated.touch()
    monkeypatch.setenv("AUDIOTAG_CACHE_GB", "0.0025")
    analyse()
    assert default_file().stat().st_size < 2.5e6
    assert [name for name in "abcde" if cache.get(name, "key")] == ["d", "e"]
    assert not outdated.exists()
    cache.close()
    monkeypatch.setenv("AUDIOTAG_CACHE_GB", "lots")
    with pytest.raises(UsageError, match="AUDIOTAG_CACHE_GB"):
        analyse()


def test_a_run_needs_no_cache_folder(calls, song, monkeypatch):
    path = song("a.flac", Jazz=0.9)
    monkeypatch.setenv("AUDIOTAG_HOME", str(path / "home"))
    assert isinstance(analyse(path, cluster="")[0], Analysis)


def test_a_worker_that_ends_at_once_is_not_said_to_hang():
    with executors.open_executor(1) as executor:
        (error,) = executor.map(os._exit, [1])
    assert "crashed (exit code 1)" in error.cause


def test_options_have_their_own_cache_entries(calls, song):
    path = song("a.flac", Jazz=0.9)
    assert [len(analyse(path, features=[f])[0].frames[0]) for f in ("probe", "probe:hop=4000")] == [3, 5]


def overwrite(file):
    file.write_bytes(b"not a database" * 999)


def truncate(file):
    file.write_bytes(file.read_bytes()[:20_000])


def flip_values(file):
    with sqlite3.connect(file) as connection:
        connection.execute("UPDATE frames SET data = zeroblob(length(data))")
    connection.close()


@pytest.mark.parametrize("damage", [overwrite, truncate, flip_values, os.remove])
def test_a_damaged_cache_rebuilds_itself(calls, song, damage):
    path = song("a.flac", Jazz=0.9)
    (before,) = analyse(path)
    damage(default_file())
    calls()
    np.testing.assert_array_equal(analyse(path)[0].frames[0], before.frames[0])
    assert calls()
    analyse(path)
    assert not calls()


def test_frames_can_be_read_again_even_without_the_cache(calls, song):
    with Analyzer([registry.feature("probe")], 1) as analyzer:
        (result,) = analyzer.run([song("a.flac", Jazz=0.9)])
        analyzer.cache.trim(0)
        calls()
        np.testing.assert_array_equal(analyzer.frames(result.ref)[0], result.frames[0])
        assert calls()


def test_windows_cover_the_track_and_skip_its_silence(calls, song):
    level = np.r_[np.zeros(40), np.linspace(0.1, 1, 60)]
    (result,) = analyse(song("a.flac", 100, Jazz=level), max_windows=16)
    heard = result.frames[0][:, 0]
    assert len(calls()) == len(heard) == 16
    assert 0.09 < heard.min() < 0.2
    assert heard.max() > 0.9


def test_a_warm_run_hears_what_a_cold_one_would(calls, song):
    path = song("a.flac", 100, Jazz=np.linspace(0.1, 1, 100))
    few, many, few_again = (analyse(path, max_windows=count)[0].frames[0] for count in (8, 24, 8))
    assert len(calls()) == 8 + 24
    np.testing.assert_array_equal(few, few_again)
    np.testing.assert_array_equal(few, many[:8])


def test_a_track_with_one_audible_moment_is_not_silent(calls, song):
    (result,) = analyse(song("a.flac", 300, Jazz=np.arange(300) == 2), max_windows=16)
    assert len(result.frames[0]) == 1


def test_what_cannot_be_analysed_says_why_and_the_rest_goes_on(calls, song, write_audio, tmp_path):
    paths = [
        song("silent.flac"),
        write_audio(tmp_path / "blip.wav", np.ones(800) / 2, RATE_HZ),
        song("crash.flac", extra_hz=CRASH_HZ),
        song("bug.flac", extra_hz=RAISE_HZ),
        tmp_path / "gone.mp3",
    ]
    *bad, good = analyse(*paths, song("good.flac", Jazz=1))
    assert isinstance(good, Analysis)
    assert [type(result) for result in bad] == [Skip, Skip, FileError, FileError, FileError]
    causes = ["silent", "too short", "crashed", "a bug in the plugin", "no such file"]
    for result, path, cause in zip(bad, paths, causes, strict=True):
        assert result.path == str(path)
        assert cause in result.cause


def test_a_hang_costs_one_file(calls, song, monkeypatch):
    with Analyzer([registry.feature("probe")], 1) as analyzer:
        list(analyzer.run([song("first.flac", Jazz=1)]))
        monkeypatch.setitem(ordered.Executor.map.__kwdefaults__, "patience_s", 1)
        (hung,) = analyzer.run([song("hang.flac", extra_hz=HANG_HZ)])
        monkeypatch.setitem(ordered.Executor.map.__kwdefaults__, "patience_s", 60)
        (good,) = analyzer.run([song("good.flac", Jazz=1)])
    assert "no progress" in hung.cause
    assert isinstance(good, Analysis)


@given(st.lists(st.floats(0, 2), min_size=1))
def test_the_watchdog_waits_its_patience_after_every_beat(gaps_s):
    now_s, settings = 0, []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(worker, "_patience_s", 60)
        patch.setattr(worker, "_rearm_at_s", 0)
        patch.setattr(worker, "time", Mock(monotonic=lambda: now_s))
        timer = Mock(dump_traceback_later=lambda wait_s, exit: settings.append((now_s, now_s + wait_s)))
        patch.setattr(worker, "faulthandler", timer)
        for gap_s in gaps_s:
            now_s += gap_s
            worker.heartbeat()
            assert 59.999 < settings[-1][1] - now_s < 61
    assert (np.diff([set_at_s for set_at_s, _ in settings]) > 0.5).all()


def test_a_run_in_which_everything_fails_stops_early(calls, song):
    with pytest.raises(AudiotagError, match=r"gave up.*a bug in the plugin"):
        analyse(*(song(f"{number}.wav", 1, extra_hz=RAISE_HZ) for number in range(60)))
    assert len(calls()) < 40


def test_a_file_past_the_limit_is_refused_unheard(calls, tmp_path):
    n_samples = 13 * 3600 * 1000
    header = b"WAVEfmt " + struct.pack("<IHHIIHH4sI", 16, 1, 1, 1000, 1000, 1, 8, b"data", n_samples)
    with open(tmp_path / "long.wav", "wb") as file:
        file.write(b"RIFF" + struct.pack("<I", len(header) + n_samples) + header)
        file.truncate(file.tell() + n_samples)
    (result,) = analyse(tmp_path / "long.wav")
    assert "13.0 hours long, and the limit is 12" in result.cause
    assert not calls()


def test_workers_run_side_by_side_on_one_thread_each(calls, song):
    paths = [song(f"{number}.wav", Jazz=number / 10) for number in range(1, 9)]
    results = analyse(*paths, jobs=2)
    assert [round(10 * float(result.frames[0][0, 0])) for result in results] == list(range(1, 9))
    assert [line.split()[1] for line in set(calls())] == ["1", "1"]
