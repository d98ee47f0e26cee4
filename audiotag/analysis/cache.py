"""The feature cache: frames by audio and feature, and facts about files that have not changed.

It only ever saves time. It may be deleted, damaged or unwritable at any moment, and two runs may share it.
"""

import contextlib
import json
import os
import sqlite3
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from audiotag import __version__, home
from audiotag.errors import UsageError, log
from audiotag.plugin import FloatArray

FORMAT_VERSION = 2
"""Part of the file's name. Raise it when the tables, the decoder's output or the windows' order change."""
BUSY_TIMEOUT_S = 30
DEFAULT_LIMIT_GB = 10.0
SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS facts (
    path BLOB, topic TEXT, stamp TEXT, value BLOB, crc INTEGER, PRIMARY KEY (path, topic)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS frames (
    audio TEXT, feature TEXT, about BLOB, crc INTEGER, data BLOB, PRIMARY KEY (audio, feature));
"""
DROP_OLDEST = """
DELETE FROM frames WHERE rowid IN (SELECT id FROM (
    SELECT rowid AS id, sum(length(data)) OVER (ORDER BY rowid DESC) AS bytes FROM frames) WHERE bytes > ?)
"""
DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


@dataclass(frozen=True)
class Entry:
    """One feature's frames for one recording."""

    frames: FloatArray
    complete: bool = True
    """False if more windows of the track could be heard."""
    n_windows: int = 0
    """Of the whole track, if it is heard in windows."""
    trail: str = ""
    """Where the audio's ID is only a sample of it: the decoder's trail, as JSON."""

    @property
    def checksum(self) -> int:
        """Tells apart the frames of two edits that share an ID."""
        return zlib.crc32(self.trail.encode())


def default_file() -> Path:
    try:
        folder = home.cache_dir("cache")
    except OSError as error:  # a read-only home: using the file will fail too, with a warning
        folder = Path(error.filename)
    return folder / f"features-{FORMAT_VERSION}.sqlite"


def limit_bytes() -> float:
    text = os.environ.get("AUDIOTAG_CACHE_GB") or DEFAULT_LIMIT_GB
    with contextlib.suppress(ValueError):
        if float(text) >= 0:
            return float(text) * 1e9
    raise UsageError(f"AUDIOTAG_CACHE_GB must be a number of gigabytes, not {text!r}")


def stamp(stat: os.stat_result) -> str:
    """Changes whenever the file does, even under a tag editor that puts the old mtime back."""
    return f"{__version__} {stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def _path_key(path: str) -> bytes:
    return os.fsencode(os.path.abspath(path))


class Cache:
    """For one thread. `repair` is for the run's own process; its workers only read."""

    def __init__(self, file: Path | None = None, *, repair: bool = True) -> None:
        self.file = file or default_file()
        self._repair = repair
        self._connection: sqlite3.Connection | None = None
        self._warned = False

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _query(self, sql: str, *values: object) -> Any:
        """The first row. Any failure counts as a miss."""
        try:
            if self._connection is None:
                self._connection = sqlite3.connect(self.file, timeout=BUSY_TIMEOUT_S, isolation_level=None)
                if self._repair:
                    self._connection.executescript(SCHEMA)
            return self._connection.execute(sql, values).fetchone()
        except (sqlite3.Error, OverflowError) as error:
            self.close()
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if self._repair and code in DAMAGE_CODES:
                log.warning("the cache was damaged and is being rebuilt")
                with contextlib.suppress(OSError):
                    self.clear()
            elif self._repair and not self._warned and code != sqlite3.SQLITE_BUSY:
                log.warning(f"{self.file}: cannot use the cache ({error}), so later runs will be slower")
                self._warned = True
            return None

    def _files(self) -> list[Path]:
        return list(self.file.parent.glob("features-*.sqlite*"))

    def clear(self) -> None:
        self.close()
        for file in self._files():
            file.unlink(missing_ok=True)

    def trim(self, max_bytes: float) -> None:
        """Drop the frames that were stored first, down to this size, and the files of earlier releases."""
        with contextlib.suppress(OSError):
            for version in range(1, FORMAT_VERSION):
                for file in self.file.parent.glob(f"features-{version}.sqlite*"):
                    file.unlink()
        row = self._query("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        if row and row[0] > max_bytes:
            self._query(DROP_OLDEST, max_bytes)

    def usage(self) -> tuple[int, int]:
        """(recordings, bytes on disk)."""
        row = self._query("SELECT count(DISTINCT audio) FROM frames")
        return row[0] if row else 0, sum(file.stat().st_size for file in self._files())

    def fact(self, path: str, stat: os.stat_result, topic: str) -> Any:
        """What `remember` stored about this file as it is now, or None."""
        sql = "SELECT value, crc FROM facts WHERE path = ? AND topic = ? AND stamp = ?"
        row = self._query(sql, _path_key(path), topic, stamp(stat))
        return json.loads(row[0].decode()) if row and _is_intact(*row) else None

    def remember(self, path: str, stat: os.stat_result, topic: str, value: object) -> None:
        data = json.dumps(value).encode()
        sql = "REPLACE INTO facts VALUES (?, ?, ?, ?, ?)"
        self._query(sql, _path_key(path), topic, stamp(stat), data, zlib.crc32(data))

    def get(self, audio_id: str, feature_key: str) -> Entry | None:
        sql = "SELECT data, crc, about FROM frames WHERE audio = ? AND feature = ?"
        row = self._query(sql, audio_id, feature_key)
        if not row or not _is_intact(*row):
            return None
        dtype, size, *rest = json.loads(row[2].decode())
        return Entry(np.frombuffer(row[0], dtype).reshape(-1, size), *rest)

    def put(self, audio_id: str, feature_key: str, entry: Entry) -> None:
        data, (_, size) = entry.frames.tobytes(), entry.frames.shape
        about = json.dumps(
            [entry.frames.dtype.str, size, entry.complete, entry.n_windows, entry.trail]
        ).encode()
        sql = "REPLACE INTO frames VALUES (?, ?, ?, ?, ?)"
        self._query(sql, audio_id, feature_key, about, zlib.crc32(data, zlib.crc32(about)), data)


def _is_intact(data: object, crc: object, about: object = b"") -> bool:
    """SQLite notices damage to its structure, but not to the values within."""
    return isinstance(data, bytes) and isinstance(about, bytes) and zlib.crc32(data, zlib.crc32(about)) == crc
