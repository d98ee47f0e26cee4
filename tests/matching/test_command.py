"""`audiotag match`, as a user runs it."""

import base64
import csv
import io
import os
import re

import numpy as np
import pytest
import soundfile

from audiotag.matching import match
from audiotag.matching.clips import shift
from audiotag.matching.playlist import write_playlist
from matching.synthesis import RATE_HZ, tune


def envelope_likeness(first, second):
    """Correlation of two clips' spectrograms: near 1 only if pitch and timing both agree."""
    size = min(len(first), len(second)) // 1024 * 1024
    spectra = [
        abs(np.fft.rfft(x[:size].reshape(-1, 1024) * np.hanning(1024))).ravel() for x in (first, second)
    ]
    return np.corrcoef(spectra)[0, 1]


def test_json_holds_the_fixed_keys_and_a_bad_file_costs_only_itself(
    cli, originals, query, tmp_path, write_audio
):
    (originals / "broken.mp3").write_text("not audio")
    silent = write_audio(tmp_path / "silent.wav", np.zeros(RATE_HZ), RATE_HZ)
    run = cli(
        "match", tmp_path / "missing.mp3", silent, query, "--index", originals, "--format", "json", code=1
    )
    assert [(line["status"], line.get("reason")) for line in run.json] == [
        ("error", "no such file or folder"),
        ("skipped", "silent"),
        ("ok", None),
    ]
    best, *others = run.json[2]["matches"]
    assert (best["original"], best["confident"]) == (str(originals / "1.wav"), True)
    assert not any(other["confident"] for other in others)
    assert [best[key] for key in ("query_start_s", "original_start_s", "length_s")] == pytest.approx(
        [1, 2, 3], abs=0.3
    )
    assert [best["semitones"], best["speed"]] == pytest.approx([2, 1.122], abs=0.02)
    assert best["query_starts_s"] == pytest.approx([1, 5], abs=0.3)
    assert "broken.mp3: not audio" in run.stderr


def test_timeline_clips_playlist_and_report(cli, originals, query, tmp_path, write_audio):
    other = write_audio(tmp_path / "other.wav", tune(60, 4), RATE_HZ)
    original = (originals / "1.wav").rename(originals / "[b]R&B.wav")
    mine = write_audio(tmp_path / "clips" / "query - [b]R&B - 1 both.wav", np.zeros(10), RATE_HZ)
    outputs = [
        "--export",
        tmp_path / "clips",
        "--playlist",
        tmp_path / "p.m3u",
        "--report",
        tmp_path / "r.html",
    ]
    run = cli("match", query, other, "--index", originals, *outputs)
    assert f"{original} (score" in run.stdout
    assert re.search(r"heard 2 times.*\n +0:00 ·+█+·+▒+·+ 0:09", run.stdout)
    assert "other.wav: no match" in run.stdout

    assert len(soundfile.read(mine)[0]) == 10
    both, _ = soundfile.read(tmp_path / "clips" / "query - [b]R&B - 2 both.wav")
    assert envelope_likeness(*both.T) > 0.6
    assert (tmp_path / "p.m3u").read_text().splitlines() == ["#EXTM3U", str(original)]

    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "R&amp;B.wav" in page
    clips = [
        soundfile.read(io.BytesIO(base64.b64decode(data))) for data in re.findall('base64,([^"]+)', page)
    ]
    assert [len(audio) / rate_hz for audio, rate_hz in clips] == pytest.approx([2.67] * 3, abs=0.4)


def test_csv_has_a_row_even_for_no_match(cli, originals, query):
    run = cli("match", query, originals / "0.wav", "--index", originals, "--format", "csv")
    hit, miss = csv.DictReader(io.StringIO(run.stdout))
    assert (hit["original"], len(hit["query_starts_s"].split())) == (str(originals / "1.wav"), 2)
    assert (miss["status"], miss["original"]) == ("ok", "")


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["--index", "empty"], 1, "holds no audio files"),
        (["--index", "query.wav"], 1, "not a folder"),
        (["--index", "originals", "--model", "align", "--feature", "lm"], 2, "peaks alone"),
        (["--index", "originals", "--model", "logistic"], 2, "is a classifier"),
        (["--index", "originals", "--feature", "lm", "--export", "clips"], 2, "--export needs"),
        (["--index", "originals", "--export", "originals/clips"], 2, "would be indexed"),
        (["--index", "originals", "--playlist", "query.wav"], 2, "must end in .m3u"),
    ],
)
def test_a_wrong_request_is_explained(cli, originals, query, tmp_path, arguments, code, message):
    (tmp_path / "empty").mkdir()
    assert message in cli("match", query, *arguments, code=code, cwd=tmp_path).stderr


def test_a_query_past_the_limit_is_refused(originals, tmp_path, write_audio):
    (result,) = match(write_audio(tmp_path / "mix.wav", np.full(3700 * 100, 0.1), 100), originals, jobs=1)
    assert result.problem.cause == "62 minutes long, and a query's limit is 60"


@pytest.mark.parametrize(
    "recipe",
    [
        {"summary": "m"},
        {"models": ["kmeans:words=8"]},
        {"summary": "m", "models": ["cosine:standardize=true"]},
    ],
)
def test_sounds_like_ranks_by_timbre(tmp_path, write_audio, recipe):
    for seed, (name, semitones) in enumerate([("low", -24), ("high", 0), ("lower", -30), ("query", -1)]):
        write_audio(tmp_path / f"{name}.wav", tune(seed, 4, semitones=semitones), RATE_HZ)
    options = {"features": ["lm:bands=32"], "jobs": 1, **recipe}
    (result,) = match(tmp_path / "query.wav", tmp_path, **options)
    assert os.path.basename(result.matches[0].original) == "high.wav"
    assert (len(result.matches), result.found) == (3, [])
    assert match(tmp_path / "query.wav", tmp_path, **options) == [result]


@pytest.mark.parametrize(("semitones", "speed"), [(3, 2 ** (3 / 12)), (-3, 1.2), (0, 0.8)])
def test_the_original_is_shifted_to_fit(semitones, speed):
    wanted = tune(0, 3, semitones=semitones, speed=speed)
    shifted = shift(tune(0, 3), semitones, speed, RATE_HZ)
    assert len(shifted) == pytest.approx(len(wanted), abs=2)
    assert envelope_likeness(shifted, wanted) > 0.9 > 0.6 > envelope_likeness(tune(0, 3), wanted)


def test_no_name_can_add_a_line_to_a_playlist(tmp_path):
    assert write_playlist(tmp_path / "p.m3u", ["#EXTINF.mp3", "a\nb.mp3", "#EXTINF.mp3"]) == 1
    assert (tmp_path / "p.m3u").read_text().splitlines() == ["#EXTM3U", os.path.abspath("#EXTINF.mp3")]
