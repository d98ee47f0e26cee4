"""Search results as an M3U playlist."""

import os
from collections.abc import Iterable
from pathlib import Path

from audiotag.errors import FileError, UsageError, describe, log
from audiotag.files import replacing


def check_destination(path: Path) -> None:
    """Call it before the search, so that a slip costs neither the run nor another file."""
    if path.suffix.lower() not in (".m3u", ".m3u8"):
        raise UsageError(f"{path}: the playlist's name must end in .m3u or .m3u8")
    if not path.parent.is_dir():
        raise FileError(path, "its folder is missing")


def write_playlist(path: Path, tracks: Iterable[str]) -> int:
    """Each track once, in UTF-8, by its absolute path, which no player takes for a directive. -> how many."""
    check_destination(path)
    lines = []
    for track in dict.fromkeys(map(os.path.abspath, tracks)):
        if track.splitlines() == [track]:
            lines.append(track)
        else:
            log.warning(f"{track}: left out of the playlist, since its name holds a line break")
    try:
        with replacing(path) as file:
            file.write("\n".join(["#EXTM3U", *lines, ""]).encode(errors="surrogateescape"))
    except OSError as error:
        raise FileError(path, describe(error)) from error
    return len(lines)
