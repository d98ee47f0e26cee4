"""What the commands print and write, on any system."""

import csv
import io
import sys

import numpy as np
import pytest

from audiotag.cli import output, tag_output
from audiotag.cli.common import Format
from audiotag.errors import FileError, describe
from audiotag.files import replacing
from audiotag.metadata import Change
from audiotag.tagging.choosing import Scored
from audiotag.tagging.results import TagResult


def test_csv_is_utf8_under_any_code_page(cli, song, probe_tagger):
    path = song("日本 é.flac", Jazz=0.9)
    result = cli("tag", path, "--tagger", probe_tagger, "--format", "csv", env={"PYTHONIOENCODING": "cp1252"})
    assert [row["path"] for row in csv.DictReader(io.StringIO(result.stdout))] == [str(path)]


@pytest.mark.parametrize(
    ("changes", "stays"), [((), True), ((Change("genre", ("Fado",), ("Jazz",)),), False)]
)
def test_the_table_says_when_the_users_genre_stays(changes, stays, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setattr(output, "console", output.console.__wrapped__)
    monkeypatch.setenv("COLUMNS", "200")
    result = TagResult(
        "a.mp3", genres=(Scored("Jazz", 0.9, "genre"),), existing_genres=("Fado",), changes=changes
    )
    with tag_output.printing(Format.TABLE) as show:
        show(result)
    assert ("your genre stays: Fado" in capsys.readouterr().out) == stays


def test_extract_takes_a_summary_for_each_feature(cli, song, tmp_path):
    options = ["--feature", "lm", "--summary", "m4", "--feature", "gfcc", "--summary", "v2"]
    cli("extract", song("a.flac", Jazz=0.9), *options, "-o", tmp_path / "rows.npz")
    assert np.load(tmp_path / "rows.npz")["rows"].shape == (1, 6)


@pytest.mark.parametrize(
    ("platform", "name", "blames_length"),
    [("win32", "x" * 260, True), ("win32", "/x.mp3", False), ("linux", "x" * 260, False)],
    ids=["long", "short", "linux"],
)
def test_windows_hides_long_paths_behind_not_found(platform, name, blames_length, monkeypatch):
    monkeypatch.setattr(sys, "platform", platform)
    assert ("too long" in describe(FileNotFoundError(2, "No such file", name))) == blames_length


def test_a_failed_output_is_named_and_leaves_the_old_file(tmp_path):
    path = tmp_path / "old.csv"
    path.write_text("old")
    with pytest.raises(FileError, match=r"old\.csv: no space left"), replacing(path) as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("old.csv", "old")]
