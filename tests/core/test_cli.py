import csv
import io
import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from mutagen.flac import FLAC

from audiotag import __version__
from core.probe_plugin import SLOW_HZ

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, terminals or free file names")


@pytest.fixture
def tag(cli, probe_tagger, tmp_path):
    return lambda *args, **options: cli(
        "tag", "--tagger", probe_tagger, *args, cwd=tmp_path / "music", **options
    )


def imported(result):
    return {line.split("|")[-1].strip().split(".")[0] for line in result.stderr.splitlines()}


def test_help_imports_no_numerical_library(cli):
    result = cli("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "typer" in imported(result)
    assert not imported(result) & {"numpy", "scipy", "sklearn", "av", "onnxruntime", "mutagen"}
    assert cli("--version").stdout == f"audiotag {__version__}\n"


@pytest.mark.parametrize("command", [[], ["tag"]])
def test_help_does_not_suggest_that_flags_take_a_value(cli, command):
    shown = cli(*command, "--help").stdout
    assert "--help" in shown and "bool" not in shown.lower()


def test_default_tagging_imports_nothing_slow_in_any_process(cli, song):
    result = cli(
        "tag", song("a.flac", 4, Jazz=1), env={"PYTHONPROFILEIMPORTTIME": "1", "AUDIOTAG_DEBUG": "1"}
    )
    assert "av" in imported(result)
    assert not imported(result) & {"scipy", "sklearn", "numba", "torch", "distributed", "requests"}


def test_json_lines_exit_codes_and_summary(tag, song):
    song("a.flac", Jazz=0.9, piano=0.8).with_name("broken.mp3").write_bytes(b"junk" * 99)
    song("silent.flac")
    result = tag(".", "gone", "--write-tags", "--format", "json", code=1)
    by_name = {os.path.basename(line["path"]): line for line in result.json}
    statuses = {"a.flac": "ok", "broken.mp3": "error", "silent.flac": "skipped", "gone": "error"}
    assert {name: line["status"] for name, line in by_name.items()} == statuses
    assert by_name["a.flac"]["genres"] == [{"label": "Jazz", "score": pytest.approx(0.9, abs=0.01)}]
    assert (by_name["a.flac"]["written"], by_name["silent.flac"]["reason"]) == (True, "silent")
    assert "4 files: 1 written, 0 unchanged, 0 unsure, 1 skipped, 2 failed (tagger: probe)" in result.stderr
    assert "audiotag undo 1" in result.stderr
    assert "1 file got tags but no genre" in tag("silent.flac", "a.flac", song("b.flac", piano=0.8)).stderr
    tag(".", "--existing", "never", code=2)


@posix
def test_names_stay_text_in_every_format(tag, song, tmp_path):
    names = ['=1+1, "x".flac', "[bold]\x1b[2J<b>.flac", os.fsdecode(b"caf\xe9.flac")]
    for name in names:
        song(name, Jazz=0.2)
    assert [line["path"] for line in tag(*names, "--format", "json").json] == names
    rows = list(csv.DictReader(io.StringIO(tag(*names, "--format", "csv").stdout)))
    assert [row["path"] for row in rows] == ['\'=1+1, "x".flac', r"[bold]\x1b[2J<b>.flac", r"caf\xe9.flac"]
    assert "\x1b" not in tag(*names, "--report", tmp_path / "r.html").stdout
    assert r"[bold]\x1b[2J&lt;b&gt;.flac" in (tmp_path / "r.html").read_text()


@posix
@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_a_table(probe_tagger, song, no_color):
    path = song("[red] a.flac", Jazz=0.9, calm=0.7)
    reader, writer = os.openpty()
    command = [sys.executable, "-m", "audiotag", "tag", "--tagger", probe_tagger, path]
    environment = {**os.environ, "NO_COLOR": no_color, "TERM": "xterm", "COLUMNS": "120"}
    subprocess.run(command, stdout=writer, env=environment, check=True)
    screen = os.read(reader, 1 << 16).decode()
    for text in ("Genres", "[red] a.flac", "Jazz 0.90", "genre: + Jazz", "mood: + calm"):
        assert text in screen
    assert ("\x1b[36m" in screen) != bool(no_color)


def test_the_report_lists_disagreements_and_never_replaces_music(tag, song, tmp_path):
    for name, genre in [("differs.flac", "Polka"), ("agrees.flac", "Free JAZZ")]:
        tags = FLAC(song(name, Jazz=0.9))
        tags["genre"] = genre
        tags.save()
    song("vague.flac", Jazz=0.2)
    tag(".", "--report", "../r.html")
    disagree, unsure = (tmp_path / "r.html").read_text().split("<h2>")[2:4]
    assert ("differs.flac" in disagree, "agrees.flac" in disagree, "vague.flac" in unsure) == (
        True,
        False,
        True,
    )
    assert "must end in .html" in tag("--report", "agrees.flac", "vague.flac", code=2).stderr


def test_explain_draws_each_label_over_time(tag, song):
    song("a.flac", 60, Jazz=np.where(np.arange(60) < 45, 1, 0.01))
    line = next(line for line in tag("a.flac", "--explain").stdout.splitlines() if "│" in line)
    assert line.split()[0] == "Jazz"
    assert "│███" in line
    assert line.endswith("   │")


def test_explain_overrides_a_configured_format_but_not_a_given_one(tag, song, home):
    song("a.flac", 9, Jazz=0.9)
    (home / "config.toml").write_text('format = "json"')
    drawn = tag(".", "--explain")
    assert "Jazz" in drawn.stdout and "{" not in drawn.stdout
    assert "--format" in tag(".", "--explain", "--format", "json", code=2).stderr


def test_quiet_may_follow_the_command(tag, song):
    song("a.flac", Jazz=0.9)
    quiet, usual = tag(".", "-q"), tag(".")
    assert (quiet.stdout, quiet.stderr) == (usual.stdout, "")
    assert "1 file" in usual.stderr


def test_explain_merges_renamed_labels_and_draws_without_unicode(tag, song):
    song("a.flac", 30, Rock=1)
    lines = tag("a.flac", "--explain", "--rename", "Jazz=Rock", env={"PYTHONIOENCODING": "cp1252"}).stdout
    (line,) = (line for line in lines.splitlines()[1:] if "Rock" in line)
    assert set(line.split("|")[1]) == {"#"}


def test_the_config_takes_negative_options_and_paths_under_home(tag, song, home, tmp_path):
    (home / "config.toml").write_text('[tag]\nreport = "~/r.html"\nno-single-value = false\nformat = "json"')
    song("a.flac", Jazz=0.9, Rock=0.8)
    (line,) = tag(".", env={"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}).json
    assert line["changes"][0]["new"] == ["Jazz"]
    assert (tmp_path / "r.html").exists()


def test_the_config_sets_defaults_and_the_command_line_adds_to_its_lists(tag, song, home):
    song("a.flac", Jazz=0.9, Rock=0.8, Folk=0.7, piano=0.9)
    song("Books/b.flac", Jazz=0.9)
    (home / "config.toml").write_text(
        '\ufeffformat = "json"\n[tag]\nmax_genres = 1\nskip = ["books"]\nblock = "piano"\n'
        'fields = ["genre", "mood"]\n[tag.rename]\nJazz = "Jäzz"\n',
        encoding="utf-8",
    )
    (line,) = tag(".").json
    assert [each["label"] for each in line["genres"] + line["tags"]] == ["Jäzz"]
    (line,) = tag(".", "--max-genres", 3, "--block", "Rock", "--skip", "Other").json
    assert [each["label"] for each in line["genres"] + line["tags"]] == ["Jäzz", "Folk"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[tag]\ntreshold = 0.5", "tag.treshold: unknown key"),
        ("[tag]\nthreshold = 7", "tag.threshold: "),
        ('[tag]\nexisting = "all"', "tag.existing: "),
        ("[tag]\nwrite_tags = true", "tag.write-tags: "),
        ("[tagg]\njobs = 1", "tagg: unknown"),
        ("[tag]\njobs = ", "line 2"),
    ],
)
def test_a_mistake_in_the_config_names_the_key(cli, home, text, message):
    (home / "config.toml").write_text(text + "\n")
    stderr = cli("tag", "x", code=2).stderr
    assert message in stderr
    assert "config.toml" in stderr


def start_tagging(probe_tagger, folder, **options):
    command = [sys.executable, "-m", "audiotag", "tag", "--tagger", probe_tagger, "--format", "json", folder]
    return subprocess.Popen([*command, "--write-tags"], stdout=-1, stderr=-1, text=True, **options)


@posix
def test_ctrl_c_stops_and_the_next_run_resumes(tag, probe_tagger, song, calls):
    paths = [song(f"{number:02}.flac", extra_hz=SLOW_HZ, Jazz=0.9) for number in range(50)]
    process = start_tagging(
        probe_tagger,
        paths[0].parent,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs ignore it
    )
    while "genre" not in FLAC(paths[2]) and process.poll() is None:
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGINT)
    _, stderr = process.communicate(timeout=30)
    assert (process.returncode, "Interrupted" in stderr, "Traceback" in stderr) == (130, True, False)
    assert len(calls()) < 3 * 50
    tag(".", "--write-tags")
    assert len(calls()) <= 3 * 47
    assert all(FLAC(path)["genre"] == ["Jazz"] for path in paths)
    assert sorted(paths[0].parent.iterdir()) == paths


def test_two_runs_at_once_share_the_cache_and_the_files(probe_tagger, song):
    paths = [song(f"{number:02}.flac", Jazz=0.9) for number in range(30)]
    written = 0
    for process in [start_tagging(probe_tagger, paths[0].parent) for _ in range(2)]:
        stdout, stderr = process.communicate(timeout=120)
        assert (process.returncode, "warning" in stderr) == (0, False), stderr
        written += sum(json.loads(line)["written"] for line in stdout.splitlines())
    assert written == 30
    assert all(FLAC(path)["genre"] == ["Jazz"] for path in paths)


def test_extract_writes_the_same_values_in_each_format(cli, calls, song, tmp_path):
    folder = song("a.flac", 4, Jazz=0.9).parent
    song("b.flac", 2, Rock=0.5).with_name("c.mp3").write_bytes(b"junk")
    for suffix in ("npz", "csv", "jsonl"):
        result = cli(
            "extract", folder, "--feature", "probe", "--segment", 2, "-o", tmp_path / f"f.{suffix}", code=1
        )
        assert "c.mp3" in result.stderr
    saved = np.load(tmp_path / "f.npz")
    assert [os.path.basename(path) for path in saved["paths"][saved["track"]]] == [
        "a.flac",
        "a.flac",
        "b.flac",
    ]
    np.testing.assert_allclose(saved["rows"][:, :2], [[0.9, 0], [0.9, 0], [0, 0.5]], atol=0.01)
    table = np.loadtxt(tmp_path / "f.csv", delimiter=",", skiprows=1, usecols=range(2, 9))
    lines = [
        row for line in (tmp_path / "f.jsonl").read_text().splitlines() for row in json.loads(line)["rows"]
    ]
    np.testing.assert_allclose([table, lines], [saved["rows"]] * 2, rtol=1e-5)

    before = (tmp_path / "f.npz").read_bytes()
    cli("extract", tmp_path / "gone", "--feature", "probe", "-o", tmp_path / "f.npz", code=1)
    cli("extract", folder, "--feature", "probe", "-o", folder / "a.flac", code=2)
    assert (tmp_path / "f.npz").read_bytes() == before


def test_the_cache_can_be_inspected_and_cleared(cli, tag, song):
    tag(song("a.flac", Jazz=0.9))
    assert cli("cache", "--format", "json").json[0]["recordings"] == 1
    assert cli("cache", "--clear", "--format", "json").json[0]["recordings"] == 0
