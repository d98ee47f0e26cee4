"""What `align` finds, and what it must not."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audiotag.audio.decode import load
from audiotag.plugin import Shard
from audiotag_plugins.matching.align import CHANCE_SCORE, Align, chance_excess
from audiotag_plugins.matching.peaks import PeaksFeature
from matching.synthesis import RATE_HZ, beat, mix, tune


def searcher(tracks):
    align = Align()
    shard = Shard(align.pack([PeaksFeature().extract(track) for track in tracks]), np.ones(len(tracks), bool))
    return lambda audio, threads=1: [one for one in align.search([shard], audio, 3, threads) if one.confident]


@pytest.fixture(scope="module")
def search():
    return searcher([tune(0, 50), tune(1, 12), tune(2, 12), tune(3, 12)])


@pytest.mark.parametrize(("semitones", "speed"), [(0, 1), (-4.9, 2 ** (-4.9 / 12)), (4.9, 0.8), (0.25, 1.35)])
def test_a_sample_is_placed_in_both_files(search, semitones, speed):
    sample = tune(2, 4, start_s=5, semitones=semitones, speed=speed)
    (found,) = search(mix(tune(9, 8), sample, [2], level_db=-3))
    (placement,) = found.placements
    assert found.position == 2
    assert placement.semitones == pytest.approx(semitones, abs=0.03)
    assert placement.speed == pytest.approx(speed, rel=0.005)
    assert placement.original_start_s == pytest.approx(5, abs=0.3)
    assert placement.length_s == pytest.approx(4, abs=0.5)
    assert placement.query_starts_s == pytest.approx([2], abs=0.3)


def test_a_song_with_several_samples_lists_each_pass(search):
    song = mix(tune(9, 62), tune(1, 2.5, start_s=1, semitones=1, speed=1.1), [3, 5.5, 29, 56])
    song = mix(song, tune(1, 3, start_s=8), [12])
    song = mix(song, tune(3, 3, start_s=4, semitones=-2), [20, 40, 47])
    found = {
        (one.position, round(placement.original_start_s)): placement.query_starts_s
        for one in search(song, threads=2)
        for placement in one.placements
    }
    expected = {(1, 1): [3, 5.5, 29, 56], (1, 8): [12], (3, 4): [20, 40, 47]}
    assert found == {key: pytest.approx(starts_s, abs=0.3) for key, starts_s in expected.items()}


def test_a_long_copy_is_one_match_from_end_to_end(search):
    (found,) = search(tune(0, 46, start_s=2))
    (placement,) = found.placements
    assert (placement.original_start_s, placement.length_s) == pytest.approx((2, 46), abs=0.3)
    assert placement.query_starts_s == pytest.approx([0], abs=0.2)


def test_a_loop_too_quiet_for_one_pass_is_found_by_its_repeats(search):
    """The drum loop that gives the period away plays on after the sample stops."""
    rng = np.random.default_rng(0)
    bed, sample, starts_s = tune(9, 30), tune(1, 1.6, start_s=3), 0.4 + 1.6 * np.arange(18)
    bed += rng.normal(0, 2 * bed.std(), len(bed)).astype(np.float32)
    bed = mix(bed, rng.normal(0, 3 * bed.std(), RATE_HZ // 20).astype(np.float32), starts_s)
    assert not search(mix(bed[: 6 * RATE_HZ], sample, starts_s[1:2], level_db=-11))
    (found,) = search(mix(bed, sample, starts_s[1:-2], level_db=-11))
    assert found.position == 1
    assert found.placements[0].query_starts_s == pytest.approx(starts_s[1:-2].tolist(), abs=0.4)


TIME_S = np.arange(6 * RATE_HZ) / RATE_HZ
NOT_MUSIC = {
    "tone": np.sin(2 * np.pi * 440 * TIME_S),
    "noise": np.random.default_rng(0).normal(size=len(TIME_S)),
    "constant": np.ones(len(TIME_S)),
    "one click": TIME_S == 3,
    "clicks": np.arange(len(TIME_S)) % 4096 == 0,
    "another tune": tune(9, 6),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NOT_MUSIC)
def test_what_samples_nothing_gets_no_match(search, name):
    assert search(NOT_MUSIC[name].astype(np.float32)) == []


@settings(max_examples=12)
@given(st.integers(0, 4 * RATE_HZ), st.integers(0, 8 * RATE_HZ))
def test_any_cut_of_an_original_matches_that_one_or_none(search, n_samples, start):
    found = [one.position for one in search(tune(1, 12)[start : start + n_samples])]
    assert found == [1] or (not found and n_samples < RATE_HZ)


def test_a_score_that_convinces_in_a_clip_does_not_in_a_longer_query():
    shard = Shard(Align().pack([PeaksFeature().extract(tune(1, 6))]), np.ones(1, bool))
    clip = mix(tune(9, 6), tune(1, 2, start_s=1), [2])
    longer = np.pad(clip, (0, 84 * RATE_HZ))
    scores = [Align().search([shard], query, 1)[0].score for query in (clip, longer)]
    align = Align(threshold=min(scores) - 1)
    assert scores[1] == pytest.approx(scores[0], abs=5)
    assert [align.search([shard], query, 1)[0].confident for query in (clip, longer)] == [True, False]


@pytest.mark.parametrize("n_sections", [1, 8, 120])
def test_chance_passes_no_more_often_in_a_long_query(n_sections):
    """Each section's best chance score has an exponential tail, here with the measured scale."""
    best = (10 + np.random.default_rng(0).exponential(5, (20_000, n_sections))).max(axis=1)
    assert np.mean(best >= CHANCE_SCORE + chance_excess([], n_sections)) < 1.2 * np.exp(-4)


@given(st.lists(st.floats(CHANCE_SCORE, 500), max_size=20), st.integers(1, 2))
def test_near_misses_raise_the_threshold_and_other_samples_do_not(samples, n_sections):
    usual = chance_excess([], n_sections)
    assert chance_excess([*samples, *[12] * 9], n_sections) == usual
    assert chance_excess([*samples, *[22] * 9], n_sections) > usual


@pytest.mark.parametrize(("seed", "period_s"), [(1, 0.25), (2, 0.3), (3, 0.36)])
def test_an_even_beat_matches_its_own_recording_and_no_other(seed, period_s):
    original, other = beat(0, 0.3), beat(seed, period_s)
    search = searcher([original])
    assert search(other) == []
    (found,) = search(mix(tune(seed, 8), original[2 * RATE_HZ : 5 * RATE_HZ], [1], level_db=6))
    assert found.placements[0].semitones == pytest.approx(0, abs=0.03)


def test_real_records_under_a_real_beat(shared):
    def clip(name):
        return load(shared / "gtzan" / "genres" / name.split(".")[0] / f"{name}.mp3", RATE_HZ)

    records = [clip(f"{genre}.00020") for genre in ("blues", "country", "disco", "jazz", "rock")]
    search, beat = searcher(records), clip("hiphop.00020")
    cut = records[2][10 * RATE_HZ : 13 * RATE_HZ]
    slowed = np.fft.irfft(np.fft.rfft(cut), round(len(cut) * 2 ** (3 / 12))) * beat.std() / cut.std()
    (found,) = search(mix(beat, slowed, 2 + np.arange(7) * len(slowed) / RATE_HZ, level_db=-6))
    assert (found.position, found.placements[0].semitones) == (2, pytest.approx(-3, abs=0.03))
    assert search(beat) == []
