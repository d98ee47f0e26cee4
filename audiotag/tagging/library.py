"""The files of a run with their present tags, album by album. Only the paths are held in memory."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from audiotag.analysis.cache import Cache
from audiotag.errors import FileError, describe
from audiotag.metadata import FileTags, read_tags
from audiotag.plugin import Progress
from audiotag.tagging import albums

TOPIC = "tags"


class File(NamedTuple):
    """A file as it stood before anyone listened to it."""

    path: str
    stat: os.stat_result
    tags: FileTags


def inspect(path: str, cache: Cache) -> File | FileError:
    """An unchanged file is not opened."""
    try:
        stat = os.stat(path)
        if known := cache.fact(path, stat, TOPIC):
            return File(path, stat, FileTags.from_json(known))
        tags = read_tags(path)
    except OSError as error:
        return FileError(path, describe(error))
    except FileError as error:
        return error
    cache.remember(path, stat, TOPIC, tags.to_json())
    return File(path, stat, tags)


def by_album(paths: list[str], cache: Cache, progress: Progress) -> Iterator[list[str]]:
    """Each album's paths, in the order of its first track. A file without an album stands alone."""
    first_track: dict[int, int] = {}
    later_tracks: dict[int, list[str]] = {}
    leaders: list[int] = []
    for index, path in enumerate(paths):
        progress("Reading tags", index, len(paths))
        file = inspect(path, cache)
        key = albums.album_key(file.tags) if isinstance(file, File) else None
        first = index if key is None else first_track.setdefault(hash(key), index)
        if first == index:
            leaders.append(index)
        else:
            later_tracks.setdefault(first, []).append(path)
    for index in leaders:
        album = [paths[index], *later_tracks.get(index, ())]
        yield from [album] if len(album) <= albums.MAX_TRACKS else alone(album)


def alone(paths: Iterable[str]) -> Iterator[list[str]]:
    return ([path] for path in paths)
