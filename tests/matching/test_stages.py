"""The stages of `align`, each against a signal whose answer is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiotag_plugins.matching import catalogue
from audiotag_plugins.matching.loops import find_loops
from audiotag_plugins.matching.peaks import BLOCK_FRAMES, HOP_SAMPLES, Peaks, find_peaks, to_hz
from audiotag_plugins.matching.triplets import make_triplets
from matching.synthesis import RATE_HZ, mix, tune


def random_peaks(seed, length_s, count):
    rng = np.random.default_rng(seed)
    columns = [
        np.sort(rng.uniform(0, length_s, count)),
        rng.uniform(600, 7900, count),
        rng.integers(0, 10, count),
    ]
    return Peaks.from_rows(np.column_stack(columns))


@pytest.mark.parametrize("hz", [131.3, 441.7, 3210.9])
def test_a_peak_lies_within_half_a_hertz_and_moves_with_its_note(hz):
    def peak_of(centre_s):
        time_s = np.arange(2 * RATE_HZ) / RATE_HZ
        note = np.sin(2 * np.pi * hz * time_s) * np.exp(-(((time_s - centre_s) / 0.03) ** 2))
        peaks = find_peaks((note + np.random.default_rng(0).normal(0, 0.01, len(note))).astype("f4"), ranks=1)
        return peaks[[np.argmin(abs(to_hz(peaks.cents) - hz))]]

    early, late = peak_of(0.9), peak_of(1.1037)
    assert to_hz(early.cents)[0] == pytest.approx(hz, abs=0.5)
    assert (late.time_s - early.time_s)[0] == pytest.approx(0.2037, abs=0.003)


def test_peaks_ignore_gain_and_the_joins_between_blocks():
    audio, skipped = tune(0, 16), 300 * HOP_SAMPLES
    join_s = BLOCK_FRAMES * HOP_SAMPLES / RATE_HZ
    whole = find_peaks(audio, ranks=5)
    later = find_peaks(0.01 * audio[skipped:], ranks=10)
    near = whole[abs(whole.time_s - join_s) < 0.5]
    miss = abs(near.time_s[:, None] - later.time_s - skipped / RATE_HZ) * 1000 + abs(
        near.cents[:, None] - later.cents
    )
    assert len(near) > 15
    assert miss.min(axis=1).max() < 1


def test_a_triplets_shape_survives_pitch_and_tempo():
    peaks = random_peaks(0, 5, 300)
    changed = Peaks(peaks.time_s * 1.25, peaks.cents + 137, peaks.rank)
    before, after = (
        make_triplets(peaks, partners=4, reach_s=0.5),
        make_triplets(changed, partners=4, reach_s=0.625),
    )
    kept = after.log2_span_s >= np.log2(0.125)  # the others were too brief before
    assert len(before.low) > 1000
    for axis in ("low", "high", "angle"):
        np.testing.assert_allclose(getattr(after, axis)[kept], getattr(before, axis), atol=0.01)
    np.testing.assert_allclose(after.log2_span_s[kept] - before.log2_span_s, np.log2(1.25), atol=1e-3)


@given(st.lists(st.tuples(st.floats(0.01, 90), st.integers(0, 200)), min_size=1, max_size=4), st.floats(0, 1))
def test_the_catalogue_gives_back_each_originals_own_peaks(shapes, where):
    originals = [random_peaks(seed, *shape) for seed, shape in enumerate(shapes)]
    stored = catalogue.Catalogue(catalogue.build(originals))
    assert (np.diff(stored.codes.astype(np.int64)) >= 0).all()
    for number, peaks in enumerate(originals):
        back = stored.peaks_of(number)
        assert (abs(back.to_rows() - peaks.to_rows()) <= [0.0006, 0.501, 0]).all()
        centre_s = where * shapes[number][0]
        _, near = stored.peaks_near(np.array([number]), stored.starts_s[[number]] + centre_s, 10)
        assert (
            (abs(back.time_s - centre_s) < 9.8).sum()
            <= len(near)
            <= (abs(back.time_s - centre_s) < 10.2).sum()
        )
        assert all(abs(back.time_s - centre_s - time_s).min() < 0.002 for time_s in near.time_s)


def test_the_catalogue_refuses_to_overflow_its_clock():
    with pytest.raises(ValueError, match="too long"):
        catalogue.build([Peaks.from_rows(np.array([[7200, 3000, 0]]))] * 47)


@pytest.mark.parametrize("jitter_s", [0, 0.001])
def test_averaging_a_loop_lifts_it_out_of_the_mix(jitter_s):
    sample = tune(1, 1.6)
    starts_s = 1.6 * np.arange(12) + np.random.default_rng(0).uniform(0, jitter_s, 12)
    mixed = mix(tune(2, 19.2), sample, starts_s, level_db=-6)
    loop = find_loops(mixed, (0, 19.2), 2)[0]

    def likeness(audio):
        return np.fft.irfft(np.fft.rfft(audio, len(sample)) * np.fft.rfft(sample).conj()).max() / (
            np.linalg.norm(audio) * np.linalg.norm(sample)
        )

    assert loop.period_s == pytest.approx(1.6, abs=0.002)
    assert likeness(mixed[: len(sample)]) < 0.6
    assert likeness(loop.audio) > 0.9
