"""Search results as an M3U playlist."""

import os
from collections.abc import Iterable
from pathlib import Path

from audiotag.errors import log
from audiotag.files import replacing


def write_playlist(path: Path, tracks: Iterable[str]) -> int:
    """Each track once, in UTF-8, by its absolute path, which no player takes for a directive. -> how many."""
    lines = []
    for track in dict.fromkeys(map(os.path.abspath, tracks)):
        if track.splitlines() == [track]:
            lines.append(track)
        else:
            log.warning(f"{track}: left out of the playlist, since its name holds a line break")
    with replacing(path) as file:
        file.write("\n".join(["#EXTM3U", *lines, ""]).encode(errors="surrogateescape"))
    return len(lines)
