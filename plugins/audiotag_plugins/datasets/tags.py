"""What the datasets of the user's own files take from those files' tags."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from audiotag.metadata import FileTags, read_tags
from audiotag.plugin import FileError, Progress


def read_all_tags(paths: Sequence[Path], progress: Progress) -> Iterator[FileTags]:
    """An unreadable file has no tags."""
    for done, path in enumerate(paths, 1):
        try:
            yield read_tags(path)
        except FileError:
            yield FileTags()
        progress("Reading tags", done, len(paths))


def artist_of(tags: FileTags) -> str:
    """Only the first of several, or collaborations would chain most of a library into one fold."""
    return tags.main_artist.partition(";")[0].strip()
