"""What the datasets of the user's own files take from those files' tags."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from audiotag.metadata import FileTags, read_tags
from audiotag.plugin import FileError, Progress

NO_ARTIST = frozenset({"", "various", "various artists", "va", "unknown", "unknown artist", "artist"})


def read_all_tags(paths: Sequence[Path], progress: Progress) -> Iterator[FileTags]:
    """An unreadable file has no tags."""
    for done, path in enumerate(paths, 1):
        try:
            yield read_tags(path)
        except FileError:
            yield FileTags()
        progress("Reading tags", done, len(paths))


def artist_of(tags: FileTags) -> str:
    """The album's artist, so that guests do not part an album; on a compilation, the track's first."""
    names = (name.partition(";")[0].strip() for name in (tags.album_artist, tags.artist))
    return next((name for name in names if name.casefold() not in NO_ARTIST), "")
