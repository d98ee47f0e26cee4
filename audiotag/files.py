"""Writing our own outputs, so that a failure never leaves half a file."""

import contextlib
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import BinaryIO

from audiotag.errors import FileError, UsageError, describe


def check_destination(path: Path, what: str, suffixes: Collection[str]) -> None:
    """Call it before the work starts, so that a slip costs neither the run nor another file."""
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"{path}: the {what}'s name must end in {' or '.join(suffixes)}")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise FileError(path, "its folder is missing or cannot be written")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` when the block ends well, and otherwise vanishes.

    An OSError becomes a FileError that names `path`.
    """
    partial = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with open(partial, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise FileError(path, describe(error)) from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
