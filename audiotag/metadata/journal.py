"""The undo journal: one SQLite file, shared by all runs, that lives apart from the cache."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from audiotag.errors import AudiotagError, describe
from audiotag.home import data_dir
from audiotag.metadata.editing import Edit

VERSION = 1
_LOCK_TIMEOUT_S = 60
_SCHEMA = (
    """CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, token TEXT UNIQUE, started_s REAL, description BLOB)""",
    # `temporary` is the copy's name: while a file of that name exists, the edit has not taken place.
    """CREATE TABLE edits (
        id INTEGER PRIMARY KEY, run INTEGER, path BLOB, temporary TEXT, old_mtime_ns INTEGER, edit TEXT,
        undone INTEGER DEFAULT 0)""",
    "CREATE INDEX edits_by_run ON edits (run)",
    "CREATE INDEX edits_by_path ON edits (path)",
    # The folders in which each unfinished run may have left temporary files.
    "CREATE TABLE folders (token TEXT, path BLOB, PRIMARY KEY (token, path)) WITHOUT ROWID",
    f"PRAGMA user_version = {VERSION}",
)


@dataclass(frozen=True)
class RunSummary:
    """One run that wrote tags."""

    id: int
    started: datetime
    description: str
    n_files: int
    n_undone: int


class Recorded(NamedTuple):
    """One write to one file."""

    id: int
    path: Path
    edit: Edit


class JournalError(AudiotagError):
    """The journal cannot be used, so nothing may be written."""


class Journal:
    """Safe to share between threads. Every method is one transaction, or part of an enclosing `locked`."""

    def __init__(self) -> None:
        self._mutex = threading.RLock()
        try:
            self.folder = data_dir("journal")
        except OSError as error:
            raise JournalError(
                f"cannot create the undo journal {error.filename}: {describe(error)}"
            ) from error
        self.path = self.folder / "journal.sqlite"
        with self._explained():
            self._db = sqlite3.connect(
                self.path, timeout=_LOCK_TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare()
            except BaseException:
                self._db.close()
                raise

    def _prepare(self) -> None:
        with self.locked():
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise JournalError(
                    f"the undo journal {self.path} is from a newer audiotag; upgrade to use it"
                )
            for statement in () if version else _SCHEMA:
                self._db.execute(statement)
        self._db.execute("PRAGMA synchronous = FULL")
        try:
            self._db.execute("PRAGMA journal_mode = WAL")  # one sync for each record, not three
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:  # else another run is doing the same
                raise

    def close(self) -> None:
        with self._mutex:
            self._db.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            damaged = type(error) is sqlite3.DatabaseError
            remedy = "; restore it from a backup, or move it away to start a new one" if damaged else ""
            raise JournalError(f"cannot use the undo journal {self.path}: {error}{remedy}") from error

    @contextmanager
    def locked(self) -> Iterator[None]:
        """A transaction, during which every other thread and run waits."""
        with self._mutex, self._explained():
            if self._db.in_transaction:
                yield
                return
            try:
                self._db.execute("BEGIN IMMEDIATE")
                yield
                self._db.commit()
            finally:
                self._db.rollback()

    def _execute(self, statement: str, *values: object) -> list[Any]:
        with self.locked():
            return self._db.execute(statement, values).fetchall()

    def add_folder(self, token: str, folder: Path) -> None:
        self._execute("INSERT OR IGNORE INTO folders VALUES (?, ?)", token, os.fsencode(folder))

    def folders(self, token: str) -> list[Path]:
        rows = self._execute("SELECT path FROM folders WHERE token = ?", token)
        return [Path(os.fsdecode(path)) for (path,) in rows]

    def drop_folder(self, token: str, folder: Path) -> None:
        self._execute("DELETE FROM folders WHERE token = ? AND path = ?", token, os.fsencode(folder))

    def add_edit(
        self, token: str, description: str, path: Path, temporary: str, mtime_ns: int, edit: Edit
    ) -> int:
        """Record an edit durably, and return the number of its run."""
        with self.locked():
            found = self._execute("SELECT id FROM runs WHERE token = ?", token)
            if not found:
                row = token, time.time(), os.fsencode(description)
                self._execute("INSERT INTO runs (token, started_s, description) VALUES (?, ?, ?)", *row)
                found = self._execute("SELECT last_insert_rowid()")
            run: int = found[0][0]
            self._execute(
                "INSERT INTO edits (run, path, temporary, old_mtime_ns, edit) VALUES (?, ?, ?, ?, ?)",
                *(run, os.fsencode(path), temporary, mtime_ns, edit.to_json()),
            )
            return run

    def drop_edit(self, token: str, temporary: str) -> None:
        """Forget an edit whose copy never replaced the original."""
        self._execute(
            "DELETE FROM edits WHERE run = (SELECT id FROM runs WHERE token = ?) AND temporary = ?",
            token,
            temporary,
        )

    def runs(self) -> list[RunSummary]:
        """Newest first."""
        rows = self._execute(
            """SELECT runs.id, started_s, description, count(*), sum(undone)
            FROM runs JOIN edits ON run = runs.id GROUP BY runs.id ORDER BY runs.id DESC"""
        )
        return [
            RunSummary(
                run, datetime.fromtimestamp(started_s).astimezone(), os.fsdecode(text), n_files, n_undone
            )
            for run, started_s, text, n_files, n_undone in rows
        ]

    def pending(self, run: int) -> Iterator[Recorded]:
        """The edits of a run that are not yet undone, last first."""
        for (number,) in self._execute(
            "SELECT id FROM edits WHERE run = ? AND NOT undone ORDER BY id DESC", run
        ):
            for path, edit in self._execute(
                "SELECT path, edit FROM edits WHERE id = ? AND NOT undone", number
            ):
                yield Recorded(number, Path(os.fsdecode(path)), Edit.from_json(edit))

    def later_run(self, recorded: Recorded) -> int | None:
        """The last run whose edit of the same file lies on top of this one."""
        rows = self._execute(
            "SELECT run FROM edits WHERE path = ? AND id > ? AND NOT undone ORDER BY id DESC LIMIT 1",
            *(os.fsencode(recorded.path), recorded.id),
        )
        return rows[0][0] if rows else None

    def has_pending(self, path: Path) -> bool:
        """Whether any run has an edit of this path still to undo."""
        return bool(self._execute("SELECT 1 FROM edits WHERE path = ? AND NOT undone", os.fsencode(path)))

    def move(self, old: Path, new: Path) -> None:
        """Let every run's edits follow a file to its new place."""
        self._execute(
            "UPDATE edits SET path = ? WHERE path = ? AND NOT undone", *map(os.fsencode, (new, old))
        )

    def mark_undone(self, recorded: Recorded) -> None:
        self._execute("UPDATE edits SET undone = 1 WHERE id = ?", recorded.id)
