"""The errors that users are meant to read, and the channel for notes that are not errors."""

import logging
import os
import sys
from typing import Any

WINDOWS_PATH_CHARACTERS = 260

log = logging.getLogger("audiotag")
"""`log.info` and `log.warning` reach the user on stderr."""


class AudiotagError(Exception):
    """A job failed. The message names the cause and, where there is one, the remedy."""


class UsageError(AudiotagError):
    """The request itself is wrong: an unknown plugin, option or combination."""


class FileError(AudiotagError):
    """One file failed. The rest of a batch goes on."""

    def __init__(self, path: str | os.PathLike[str], cause: str, remedy: str = "") -> None:
        self.path = os.fspath(path)
        self.cause = cause
        self.remedy = remedy
        super().__init__(f"{self.path}: {self.reason}")

    @property
    def reason(self) -> str:
        """The message without the file's name."""
        return f"{self.cause}; {self.remedy}" if self.remedy else self.cause

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path, self.cause, self.remedy)


class Skip(FileError):
    """A file was left out for a reason that is no fault: too short, silent, read-only."""


def too_short(path: str, duration_s: float, needed_s: float) -> Skip:
    """The Skip for audio that ends too soon."""
    return Skip(path, f"too short: {duration_s:.2f} s, and {needed_s:.2f} s are needed")


def _missing(name: object) -> str:
    """Unless long paths are enabled, Windows says that a file with one does not exist."""
    is_long = isinstance(name, str) and len(os.path.abspath(name)) >= WINDOWS_PATH_CHARACTERS
    hint = (
        ", or its path is too long; enable long paths in Windows"
        if is_long and sys.platform == "win32"
        else ""
    )
    return f"no such file or folder{hint}"


def describe(error: BaseException) -> str:
    """The cause of any exception, in a few words for the user."""
    if isinstance(error, FileError):
        return error.reason
    if isinstance(error, AudiotagError):
        return str(error)
    if isinstance(error, FileNotFoundError):
        return _missing(error.filename)
    cause = getattr(error, "strerror", None)
    return cause[0].lower() + cause[1:] if cause else f"{type(error).__name__}: {error}"
