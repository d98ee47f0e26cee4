"""Writing and undoing. Both go the same way: copy, edit, verify, journal, rename."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from audiotag.audio.scan import Paths
from audiotag.errors import AudiotagError, FileError, Skip, UsageError, describe
from audiotag.metadata.containers import Container, open_container
from audiotag.metadata.editing import apply, revert
from audiotag.metadata.journal import Journal, JournalError, Recorded, RunSummary
from audiotag.metadata.moved import Search
from audiotag.metadata.policy import Change, Labels, Policy, plan
from audiotag.metadata.reading import summarise
from audiotag.metadata.rewrite import refusal, same_version, sync_folder, write_copy
from audiotag.metadata.source import Source, Unwritable
from audiotag.metadata.workspace import CHANGED, Workspace
from audiotag.plugin import Progress, no_progress


@contextmanager
def _explained(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn whatever stops a write into Skip or FileError."""
    try:
        yield
    except Unwritable as error:
        raise Skip(path, str(error)) from error
    except JournalError as error:
        raise FileError(path, str(error)) from error
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise FileError(
                path, "the disk is too full for a safe copy", "free some space and run again"
            ) from error
        raise FileError(path, describe(error)) from error


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Container, os.stat_result]]:
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise Unwritable("it is not a regular file")
    with open(path, "rb") as file:
        status = os.fstat(file.fileno())
        yield open_container(Source(file)), status


def _check_writable(path: Path, status: os.stat_result, obstacle: str | None) -> None:
    if reason := obstacle or refusal(status, path):
        raise Unwritable(reason)


class Run:
    """A batch of writes that can be undone as one. Use it in a `with` block; `write` is thread-safe."""

    def __init__(self, description: str = "") -> None:
        self.description = description
        self.id: int | None = None
        """The number that `undo` takes. None until a file has been written."""

    def __enter__(self) -> Self:
        self._workspace = Workspace()
        return self

    def __exit__(self, *_: object) -> None:
        self._workspace.close()

    def write(
        self,
        path: str | os.PathLike[str],
        labels: Labels,
        policy: Policy,
        expected: os.stat_result | None = None,
    ) -> tuple[Change, ...]:
        """Tag one file, or the file that a link leads to, and return what changed.

        Raises Skip if that would do harm or the file no longer has the `expected` status, and FileError if
        it fails. The file is then as it was.
        """
        workspace = self._workspace
        real = Path(os.path.realpath(path))
        with _explained(path), _opened(real) as (container, status):
            if expected is not None and not same_version(expected, status):
                raise Unwritable(CHANGED)
            tags = summarise(container)
            changes = plan(tags, labels, policy)
            if not changes and not tags.unwritable:
                return ()
            _check_writable(real, status, tags.unwritable)
            target, edit = apply(container, changes)
            with workspace.temporary(real) as temporary:
                write_copy(container, target, temporary)
                container.source.file.close()  # Windows cannot replace an open file
                run_id = workspace.journal.add_edit(
                    workspace.token, self.description, real, temporary.name, status.st_mtime_ns, edit
                )
                workspace.replace(temporary, real, status)
        self.id = run_id
        return changes


@dataclass(frozen=True)
class Undone:
    """What `undo` did with one file. A later `undo` tries "skipped" and "error" files again."""

    run: int
    path: Path
    status: Literal["restored", "unchanged", "skipped", "error"]
    reason: str = ""


def list_runs() -> list[RunSummary]:
    """The runs that wrote tags, newest first."""
    with closing(Workspace()) as workspace:
        return workspace.journal.runs()


def undo(
    run_id: int | None = None, *, search: Paths = (), progress: Progress = no_progress
) -> Iterator[Undone]:
    """Take back a run, by default the newest that is not yet undone. Files change as this is iterated.

    A file that is no longer where the run left it is looked for under the folders in `search`.
    """
    with closing(Workspace()) as workspace:
        run = _choose(workspace.journal, run_id)
        moved = Search(search, workspace.journal, progress)
        for n_done, recorded in enumerate(workspace.journal.pending(run.id)):
            progress("Undoing", n_done, run.n_files - run.n_undone)
            try:
                with _explained(recorded.path):
                    located = _locate(workspace.journal, recorded, moved)
                    restored, note = _undo_file(workspace, located)
                if located.path != recorded.path:
                    note = f"moved here from {recorded.path}"
                outcome = Undone(run.id, located.path, "restored" if restored else "unchanged", note)
            except FileError as error:
                outcome = Undone(
                    run.id, recorded.path, "skipped" if isinstance(error, Skip) else "error", error.reason
                )
            yield outcome


def _choose(journal: Journal, run_id: int | None) -> RunSummary:
    for run in journal.runs():
        if run.id == run_id and run.n_undone == run.n_files:
            raise AudiotagError(f"run {run_id} has been undone already")
        if run_id in (run.id, None) and run.n_undone < run.n_files:
            return run
    if run_id is None:
        raise AudiotagError("there is nothing to undo")
    raise UsageError(f"there is no run {run_id}; `audiotag runs` lists them")


def _locate(journal: Journal, recorded: Recorded, moved: Search) -> Recorded:
    """The edit, with the path that its file has now."""
    if later := journal.later_run(recorded):
        raise Unwritable(f"run {later} has changed it since; undo that run first")
    if recorded.path.exists():
        return recorded
    path = moved.claim(recorded)
    journal.move(recorded.path, path)
    return recorded._replace(path=path)


def _undo_file(workspace: Workspace, recorded: Recorded) -> tuple[bool, str]:
    """Whether the file was rewritten, and a note for the user."""
    path = Path(os.path.realpath(recorded.path))
    with _opened(path) as (container, status):
        target, edited = revert(container, recorded.edit)
        if target:
            _check_writable(path, status, container.obstacle)
            with workspace.temporary(path) as temporary:
                write_copy(container, target, temporary)
                container.source.file.close()
                workspace.replace(temporary, path, status)
            sync_folder(path.parent)  # before the journal forgets the edit
    workspace.journal.mark_undone(recorded)
    if not target:
        return False, "it no longer holds the run's AUDIOTAG field"
    return True, f"edited since, and left so: {', '.join(edited)}" if edited else ""
