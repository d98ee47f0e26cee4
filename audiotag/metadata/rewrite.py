"""The verified copy that replaces a file. The original is only ever read."""

import contextlib
import ctypes
import errno
import os
import stat
import sys
from pathlib import Path
from typing import Any, BinaryIO

from audiotag.metadata.containers import Container, open_container
from audiotag.metadata.dialects import values_of
from audiotag.metadata.editing import Target
from audiotag.metadata.policy import RECORD
from audiotag.metadata.source import Source, Unwritable

_COPYFILE_ACL, _COPYFILE_XATTR = 1, 4  # macOS


def refusal(status: os.stat_result, path: str | os.PathLike[str] | None = None) -> str | None:
    """Why a file with this status is left alone, whatever it holds. Given its path, its folder counts too."""
    if not status.st_mode & stat.S_IWUSR:
        return "it is read-only"
    if status.st_nlink > 1:
        return "it has other hard links, which a safe write would split off"
    if path is not None and not os.access(os.path.dirname(os.path.realpath(path)), os.W_OK):
        return "its folder is read-only"
    return None


def same_version(a: os.stat_result, b: os.stat_result) -> bool:
    """Whether two statuses show one file with one content. Taggers can restore mtime, but not ctime."""
    keys = ("st_dev", "st_ino", "st_size", "st_mtime_ns", *(("st_ctime_ns",) if os.name == "posix" else ()))
    return all(getattr(a, key) == getattr(b, key) for key in keys)


def write_copy(original: Container, target: Target, temporary: Path) -> None:
    """Write the file with its new tag under a new name, check it, and make it durable."""
    with open(temporary, "x+b", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.writelines(original.source.chunks(original.render(*target)))
        file.flush()
        verify(original, target, file)
        copy_attributes(original.source.file.fileno(), file.fileno())
        os.fsync(file.fileno())


def verify(original: Container, target: Target, file: BinaryIO) -> None:
    """Parse the copy afresh. Its tag must be the target, and all the rest as in the original."""
    try:
        copy = open_container(Source(file))
        if type(copy) is not type(original) or copy.obstacle or not original.matches(copy):
            raise Unwritable("its audio or structure would change")
        if copy.stored != target.entries:
            raise Unwritable("its fields would not read back as written")
        record = values_of(target.entries, RECORD)
        if record and _record_by_mutagen(copy) != record and _record_by_mutagen(original) is not None:
            raise Unwritable("other programs would not find the new fields")
    except Unwritable as error:
        raise Unwritable(f"the edited copy failed its check ({error})") from error


def _record_by_mutagen(container: Container) -> tuple[str, ...] | None:
    """The AUDIOTAG field as mutagen reads it; None if it cannot read the file."""
    from mutagen.id3 import ID3NoHeaderError

    container.source.file.seek(0)
    try:
        tags: Any = container.tags_by_mutagen() or {}
    except ID3NoHeaderError:
        return ()
    except Exception:  # mutagen fails in many ways on odd files
        return None
    if container.stored and not tags:
        return None
    values = tags.get(container.dialect.keys[RECORD].replace("TXX:", "TXXX:"), ())
    return tuple(
        value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values
    )


def copy_attributes(original: int, copy: int) -> None:
    """Give one open file the owner, mode, access lists and extended attributes of another."""
    if sys.platform == "win32":  # the copy inherits its folder's permissions
        return
    old, new = os.fstat(original), os.fstat(copy)
    try:
        if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            os.fchown(copy, old.st_uid, old.st_gid)
        _copy_extended_attributes(original, copy)
        if os.fstat(copy).st_mode != old.st_mode:
            os.fchmod(copy, stat.S_IMODE(old.st_mode))
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.EACCES, errno.ENOTSUP, errno.EINVAL):
            raise
        raise Unwritable("its owner, permissions or extended attributes could not be kept") from error


def _copy_extended_attributes(original: int, copy: int) -> None:
    if sys.platform == "darwin":
        if ctypes.CDLL(None, use_errno=True).fcopyfile(original, copy, None, _COPYFILE_ACL | _COPYFILE_XATTR):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    elif sys.platform == "linux":
        wanted, inherited = _extended_attributes(original), _extended_attributes(copy)
        for name in inherited.keys() - wanted.keys():
            os.removexattr(copy, name)
        for name, value in wanted.items() - inherited.items():
            os.setxattr(copy, name, value)


def _extended_attributes(file: int) -> dict[str, bytes]:
    try:
        return {name: os.getxattr(file, name) for name in os.listxattr(file)}
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return {}


def sync_folder(folder: Path) -> None:
    """Make renames durable, where the system offers a way."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
