"""Finds the files that were moved or renamed after a run wrote them."""

import contextlib
import os
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from audiotag.audio.scan import Paths, as_list, scan
from audiotag.errors import FileError
from audiotag.metadata.containers import open_container
from audiotag.metadata.editing import Edit, digest_before
from audiotag.metadata.journal import Journal, Recorded
from audiotag.metadata.policy import RECORD, Values
from audiotag.metadata.reading import read_tags
from audiotag.metadata.source import Source, Unwritable
from audiotag.plugin import Progress

GONE = "it has been moved, renamed or deleted"


class Search:
    """Knows a file by its whole tag, which must be as the run left it. Labels alone are shared by many."""

    def __init__(self, folders: Paths, journal: Journal, progress: Progress) -> None:
        self._folders, self._journal, self._progress = as_list(folders), journal, progress
        self._by_digest: dict[object, dict[str | None, list[Path]]] = {}
        for folder in self._folders:
            if not os.path.exists(folder):
                raise FileError(folder, "no such file or folder")

    @cached_property
    def _by_record(self) -> dict[Values, list[Path]]:
        """The tagged files at paths where the journal expects none."""
        found = defaultdict(list)
        for n_done, name in enumerate(scan(self._folders)):
            self._progress("Searching", n_done, 0)
            if isinstance(name, str) and not self._journal.has_pending(path := Path(os.path.realpath(name))):
                with contextlib.suppress(FileError):
                    found[read_tags(path).audiotag].append(path)
        return found

    def _fitting(self, edit: Edit) -> list[Path]:
        """Thousands of files can share one record, so they are read once for all edits that did the same."""
        key = edit.dialect, edit.changes, edit.removed
        if key not in self._by_digest:
            by_digest = self._by_digest[key] = defaultdict[str | None, list[Path]](list)
            record = next(change.new for change in edit.changes if change.field == RECORD)
            for path in self._by_record.get(record, ()):
                with contextlib.suppress(OSError, Unwritable), open(path, "rb") as file:
                    by_digest[digest_before(open_container(Source(file)), edit)].append(path)
        return self._by_digest[key][edit.digest]

    def claim(self, recorded: Recorded) -> Path:
        """The one file that the edit fits, or of several the one with the old name. Raises FileError."""
        if not self._folders:
            raise FileError(recorded.path, GONE, "put it back, or look for it with --search FOLDER")
        fitting = self._fitting(recorded.edit)
        if not fitting:
            cause = f"{GONE}, and the search found no file with its tag as the run left it"
            raise FileError(recorded.path, cause, "put it back and undo again")
        path, *rivals = [path for path in fitting if path.name == recorded.path.name] or fitting
        if rivals:
            cause = f"{GONE}, and {1 + len(rivals)} files could be it, such as {path} and {rivals[0]}"
            raise FileError(recorded.path, cause, "search a narrower folder, or put it back")
        fitting.remove(path)
        return path
