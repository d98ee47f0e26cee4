"""A file's tags, summed up."""

import os

from audiotag.errors import FileError, describe
from audiotag.metadata.containers import Container, open_container
from audiotag.metadata.dialects import values_of
from audiotag.metadata.policy import RECORD, RECORD_VERSION, FileTags, Values, read_record
from audiotag.metadata.source import Source, Unwritable


def read_tags(path: str | os.PathLike[str]) -> FileTags:
    """Read a file's tags, but not its audio. Raises FileError only if the file cannot be read at all."""
    try:
        with open(path, "rb") as file:
            return summarise(open_container(Source(file)))
    except Unwritable as error:
        return FileTags(unwritable=str(error))
    except OSError as error:
        raise FileError(path, describe(error)) from error


def summarise(container: Container) -> FileTags:
    entries = container.entries

    def first(field: str) -> str:
        return (values_of(entries, field) or container.elsewhere(field) or ("",))[0]

    def elsewhere(field: str) -> Values:
        return tuple(value for tag in container.other_tags for value in values_of(tag, field))

    record = values_of(entries, RECORD)
    too_new = read_record(record).version > RECORD_VERSION
    return FileTags(
        title=first("title"),
        artist=first("artist"),
        album=first("album"),
        album_artist=first("album_artist"),
        genre=values_of(entries, "genre"),
        mood=values_of(entries, "mood"),
        tags=values_of(entries, "tags"),
        audiotag=record,
        genre_elsewhere=elsewhere("genre"),
        mood_elsewhere=values_of(entries, "mood_elsewhere") + elsewhere("mood"),
        single_genre=container.dialect.single_genre,
        unwritable="it was tagged by a newer release of audiotag" if too_new else container.obstacle,
    )
