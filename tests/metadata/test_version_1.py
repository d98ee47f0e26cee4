"""What version 1 stored must work for ever. Never regenerate the files in version_1/."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from audiotag.metadata import Labels, Policy, list_runs, plan, read_tags, undo
from metadata.samples import TONES

STORED = Path(__file__).with_name("version_1")


def test_its_values_are_still_ours():
    for suffix in TONES:
        tags = read_tags(STORED / f"tone.{suffix}")
        assert (tags.genre[0], tags.user_genres) == ("Jazz", ())
        assert plan(tags, Labels(("Blues",)), Policy())[0].new == ("Blues",)


def test_its_journal_still_undoes(home, tmp_path):
    (home / "journal").mkdir()
    with closing(sqlite3.connect(home / "journal" / "journal.sqlite")) as database:
        database.executescript((STORED / "journal.sql").read_text())
        for path in STORED.glob("tone.*"):
            copy = shutil.copyfile(path, tmp_path / path.name)
            database.execute("UPDATE edits SET path = ? WHERE path = ?", (os.fsencode(copy), path.name))
        database.commit()
    assert [(run.id, run.description, run.n_files) for run in list_runs()] == [(1, "tag music", len(TONES))]
    assert {outcome.status for outcome in undo()} == {"restored"}
    assert {path.suffix[1:]: path.read_bytes() for path in tmp_path.iterdir()} == TONES
