"""One process's temporary files: naming them, renaming them into place, and clearing those of killed runs."""

import itertools
import os
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from audiotag.metadata.journal import Journal, JournalError
from audiotag.metadata.rewrite import same_version, sync_folder
from audiotag.metadata.source import Unwritable

CHANGED = "it changed while audiotag was working on it"
_FOLDERS_ON_RECORD = 8
"""Older ones are synced and forgotten as the run goes on, so that ending it takes no time."""


def _try_lock(path: Path) -> sqlite3.Connection | None:
    """Lock a file until the result is closed or the process dies. SQLite does this on every system."""
    lock = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        lock.close()
        return None
    return lock


class Workspace:
    """A run holds the lock `<token>.lock` while it lives, and its temporary files carry the token."""

    def __init__(self) -> None:
        self.journal = Journal()
        self.token = secrets.token_hex(8)
        self._numbers = itertools.count()
        self._in_use: dict[Path, int] = {}
        """The folders on record in the journal, oldest first, and how many temporary files each may hold."""
        self._mutex = threading.Lock()
        try:
            for path in self.journal.folder.glob("*.lock"):
                with self.journal.locked():  # so that no run is between creating its lock and taking it
                    lock = _try_lock(path)
                if lock:
                    self._clear(path.stem, lock)
            with self.journal.locked():
                lock = _try_lock(self._lock_path(self.token))
            if lock is None:
                raise JournalError(f"cannot lock a file in {self.journal.folder}")
            self._lock = lock
        except BaseException:
            self.journal.close()
            raise

    def close(self) -> None:
        try:
            with suppress(JournalError):  # the next run tries again
                self._clear(self.token, self._lock)
        finally:
            self.journal.close()

    def _lock_path(self, token: str) -> Path:
        return self.journal.folder / f"{token}.lock"

    def _clear(self, token: str, lock: sqlite3.Connection) -> None:
        """Tidy up after a run that has ended. A folder that is out of reach now is left for a later run."""
        try:
            cleared = []
            for folder in self.journal.folders(token):
                with suppress(OSError):
                    for name in os.listdir(folder):
                        if name.startswith(f".audiotag-{token}-"):
                            self._discard(token, folder / name)
                    sync_folder(folder)
                    cleared.append(folder)
            with self.journal.locked():
                for folder in cleared:
                    self.journal.drop_folder(token, folder)
                finished = not self.journal.folders(token)
        finally:
            lock.close()
        if finished:
            with suppress(OSError):
                self._lock_path(token).unlink()

    def _discard(self, token: str, temporary: Path) -> None:
        try:
            self.journal.drop_edit(token, temporary.name)
        finally:
            temporary.unlink(missing_ok=True)

    @contextmanager
    def temporary(self, path: Path) -> Iterator[Path]:
        """A name beside `path`. If a file still has it afterwards, it goes, with its journal record."""
        self._enter(path.parent)
        temporary = path.with_name(f".audiotag-{self.token}-{next(self._numbers)}.tmp")
        try:
            yield temporary
        finally:
            if os.path.lexists(temporary):
                self._discard(self.token, temporary)
            with self._mutex:
                self._in_use[path.parent] -= 1

    def _enter(self, folder: Path) -> None:
        with self._mutex:
            if folder not in self._in_use:
                idle = [old for old in list(self._in_use)[:-_FOLDERS_ON_RECORD] if not self._in_use[old]]
                for old in idle:
                    sync_folder(old)
                    del self._in_use[old]
                with self.journal.locked():
                    self.journal.add_folder(self.token, folder)
                    for old in idle:
                        self.journal.drop_folder(self.token, old)
            self._in_use[folder] = self._in_use.get(folder, 0) + 1

    def replace(self, temporary: Path, path: Path, status: os.stat_result) -> None:
        """Put the copy in the original's place, unless that has changed since it had this status."""
        with self.journal.locked():
            if not same_version(os.lstat(path), status):
                raise Unwritable(CHANGED)
            try:
                os.replace(temporary, path)
            except PermissionError as error:
                if os.name == "nt":
                    raise Unwritable("another program has it open, or it is protected") from error
                raise
