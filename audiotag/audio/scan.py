"""Finds the audio files under some paths, each once and in a fixed order."""

import fnmatch
import glob
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from audiotag.errors import FileError, Skip, describe

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
"""One file or folder, or several."""

AUDIO_SUFFIXES = frozenset(
    {
        *(".aac", ".aif", ".aifc", ".aiff", ".alac", ".ape", ".au", ".caf", ".dff", ".dsf", ".flac"),
        *(".m4a", ".m4b", ".mka", ".mp2", ".mp3", ".mp4", ".mpc", ".oga", ".ogg", ".opus", ".spx"),
        *(".tak", ".tta", ".w64", ".wav", ".wave", ".webm", ".wma", ".wv"),
    }
)
# Bins and the like. Other names with a leading dot are scanned: "...And Justice for All".
SYSTEM_FOLDERS = (
    *(".Trash", ".Trashes", ".Trash-*", "$RECYCLE.BIN", "#recycle", "@eaDir", "__MACOSX", ".AppleDouble"),
    *(".git", ".stversions", ".snapshot", ".snapshots", "#snapshot", "System Volume Information"),
)


def is_audio_name(name: str) -> bool:
    """Whether a folder scan picks up a file of this name. `._x.mp3` is macOS's metadata for x.mp3."""
    return os.path.splitext(name)[1].lower() in AUDIO_SUFFIXES and not name.startswith("._")


def as_list(paths: Paths) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def scan(paths: Paths, *, skip_folders: Sequence[str] = ()) -> Iterator[str | FileError]:
    """Yield each file as it was reached, links unresolved, or an error in place of what cannot be listed.

    A file that is named outright is taken whatever its suffix. Links are followed last, so that a file
    reached both ways goes by its real name. `skip_folders` holds patterns for folders' names or paths.
    """
    walk = _Walk(skip_folders)
    for path in as_list(paths):
        yield from walk.visit(path, linked=False)
    for link in walk.links:
        yield from walk.visit(link, linked=True)


def _is_link(entry: os.DirEntry[str]) -> bool:
    if sys.platform == "win32":
        junction = entry.stat(follow_symlinks=False).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
        return junction or entry.is_symlink()
    return entry.is_symlink()


def _path_patterns(text: str) -> Iterator[str]:
    """Every reading of what the user wrote: as a pattern or as plain text, from here or from any folder."""
    text = os.path.normpath(os.path.expanduser(text))
    for pattern in (text, glob.escape(text)):
        yield from (pattern, os.path.join("*", pattern))
    yield glob.escape(os.path.realpath(text))


def _matches(text: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(text.casefold(), pattern.casefold()) for pattern in patterns)


class _Walk:
    def __init__(self, skip_folders: Sequence[str]) -> None:
        self.patterns = [pattern for text in skip_folders for pattern in _path_patterns(text)]
        self.seen: set[str] = set()
        self.links: list[str] = []

    def _is_new(self, real: str) -> bool:
        new = real not in self.seen
        self.seen.add(real)
        return new

    def _is_skipped(self, entry: os.DirEntry[str], real: str) -> bool:
        paths = (os.path.abspath(entry.path), real)
        return _matches(entry.name, SYSTEM_FOLDERS) or any(_matches(path, self.patterns) for path in paths)

    def _leads_into_skipped(self, link: str) -> bool:
        """The folders that hold the link itself were let in already."""
        target, home = PurePath(os.path.realpath(link)), PurePath(os.path.realpath(os.path.dirname(link)))
        folders = [target, *target.parents] if os.path.isdir(link) else target.parents
        return any(_matches(str(each), self.patterns) for each in folders if not home.is_relative_to(each))

    def visit(self, path: str, *, linked: bool) -> Iterator[str | FileError]:
        real = os.path.realpath(path)
        if os.path.isdir(path):
            parent = os.path.join(os.path.realpath(os.path.dirname(path)), "")
            leads_upwards = linked and parent.startswith(os.path.join(real, ""))
            if not leads_upwards and self._is_new(real):
                yield from self._folder(path, real)
        elif not os.path.exists(path):
            yield FileError(path, "links to nothing" if os.path.islink(path) else "no such file or folder")
        elif self._is_new(real):
            yield path if os.path.isfile(path) else FileError(path, "not a regular file")
        elif linked:
            yield Skip(path, "links to a file that is listed already")

    def _folder(self, path: str, real: str) -> Iterator[str | FileError]:
        try:
            with os.scandir(path) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            yield FileError(path, describe(error))
            return
        for entry in entries:
            is_link = _is_link(entry)
            is_folder = os.path.isdir(entry.path) if is_link else entry.is_dir()
            real_entry = os.path.join(real, entry.name)
            if self._is_skipped(entry, real_entry) if is_folder else not is_audio_name(entry.name):
                continue
            if is_link:
                if not (self.patterns and self._leads_into_skipped(entry.path)):
                    self.links.append(entry.path)
            elif not self._is_new(real_entry):
                continue
            elif is_folder:
                yield from self._folder(entry.path, real_entry)
            else:
                yield entry.path if entry.is_file() else FileError(entry.path, "not a regular file")
