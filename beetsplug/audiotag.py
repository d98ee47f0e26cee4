"""`beet audiotag`: genres and moods by listening.

beets' database says what a track has already. Files are written by audiotag's verified, undoable writer.
"""

import os
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from optparse import Values
from typing import Any

import confuse
import mediafile  # type: ignore[import-untyped]
from beets.library import Album, Item, Library

import audiotag
from audiotag.errors import AudiotagError, FileError
from audiotag.metadata import FIELDS, Labels, Policy, Run, plan, read_tags
from audiotag.metadata.policy import RECORD, read_record
from beets import plugins, ui

_BEETS_FIELDS = {"genre": "genres", "mood": "mood", "tags": "audiotag_tags", RECORD: "audiotag"}
_SETTINGS: dict[str, tuple[Any, Any]] = {  # default, and the template that checks a value
    "auto": (False, bool),
    "force": (False, bool),
    "keep_existing": (False, bool),
    "tagger": (None, confuse.Optional(str)),
    "threshold": (None, confuse.Optional(float)),
    "max_genres": (2, int),
    "rename": ({}, confuse.MappingValues(str)),
    "block": ([], confuse.StrSeq(split=False)),
    "jobs": (None, confuse.Optional(int)),
}
_FLAGS = (
    ("-p", "--pretend", "pretend", True, "show the changes, but make none"),
    ("-f", "--force", "force", True, "change existing genres and moods"),
    ("-F", "--no-force", "force", False, "only fill empty fields"),
    ("-k", "--keep-existing", "keep_existing", True, "with --force, add to existing values"),
    ("-K", "--no-keep-existing", "keep_existing", False, "with --force, replace existing values"),
    ("-w", "--write", "write", True, "write the changes to the files"),
    ("-W", "--nowrite", "write", False, "change only the database"),
)


class AudiotagPlugin(plugins.BeetsPlugin):
    def __init__(self) -> None:
        super().__init__()
        self.config.add({name: default for name, (default, _) in _SETTINGS.items()})
        # With these, the record of which values are ours travels along when beets reads or writes a file.
        for name in ("AUDIOTAG", "AUDIOTAG_TAGS"):
            field = mediafile.MediaField(
                mediafile.MP3DescStorageStyle(name),
                mediafile.MP4StorageStyle(f"----:com.apple.iTunes:{name}"),
                mediafile.StorageStyle(name),
                mediafile.ASFStorageStyle(name),
            )
            self.add_media_field(name.lower(), field)
        if self.config["auto"].get(bool):
            self.import_stages = [self._on_import]

    def commands(self) -> list[ui.Subcommand]:
        command = ui.Subcommand("audiotag", help="find genres and moods by listening")
        command.parser.set_usage("%prog [options] [QUERY]")
        for short, long, name, value, text in _FLAGS:
            command.parser.add_option(short, long, dest=name, action="store_const", const=value, help=text)
        command.parser.add_album_option()
        command.func = self._on_command
        return [command]

    def _on_command(self, library: Library, options: Values, query: list[str]) -> None:
        self.config.set_args({"force": options.force, "keep_existing": options.keep_existing})
        albums = library.albums(query) if options.album else ()
        items = (
            [item for album in albums for item in album.items()] if options.album else library.items(query)
        )
        try:
            self._tag(items, pretend=bool(options.pretend), write=ui.should_write(options.write))
        except AudiotagError as error:
            raise ui.UserError(f"audiotag: {error}") from error  # type: ignore[attr-defined]

    def _on_import(self, session: Any, task: Any) -> None:
        """The files are still the user's originals here. The importer writes its copies later."""
        try:
            self._tag(task.imported_items(), pretend=False, write=False)
        except AudiotagError as error:
            self._log.error("{}", error)

    def _tag(self, items: Iterable[Item], *, pretend: bool, write: bool) -> None:
        settings = {name: self.config[name].get(template) for name, (_, template) in _SETTINGS.items()}
        policy = Policy(max_genres=settings["max_genres"])
        if settings["force"]:
            policy = replace(policy, existing="merge" if settings["keep_existing"] else "replace")
        tagger = audiotag.load_tagger(settings["tagger"] and os.path.expanduser(settings["tagger"]))
        options = {name: settings[name] for name in ("threshold", "max_genres", "rename", "block", "jobs")}
        by_path = {os.fsdecode(item.path): item for item in items}
        if not by_path:
            self._log.info("no items match")
            return
        albums: dict[int | None, Album] = {}
        with ExitStack() as stack:
            run = stack.enter_context(Run("beet audiotag")) if write and not pretend else None
            results = audiotag.tag(list(by_path), tagger=tagger, **options)
            for result in stack.enter_context(closing(results)):
                item, labels = by_path[result.path], result.labels(f"{tagger.name} {tagger.identity}")
                try:
                    if labels.genres or labels.moods or labels.others:
                        self._tag_item(item, labels, policy, run, pretend)
                        if not pretend and (album := item.get_album()):
                            albums[album.id] = album
                    else:
                        self._log.info("{}: {}", item, result.reason or "unsure")
                except FileError as error:
                    self._log.warning("{}: not written: {}", item, error.reason)
        for album in albums.values():
            _agree(album, policy)
        if run and run.id:
            self._log.info("to restore the files: audiotag undo {}, then beet update", run.id)

    def _tag_item(self, item: Item, labels: Labels, policy: Policy, run: Run | None, pretend: bool) -> None:
        path = os.fsdecode(item.path)
        in_database: dict[str, Any] = {
            field: values for field in _BEETS_FIELDS if (values := _get(item, field))
        }
        tags = replace(read_tags(path), unwritable=None, **in_database)
        in_step = item.mtime == item.current_mtime()
        changes = plan(tags, labels, policy)
        for field, _, values in changes:
            item[_BEETS_FIELDS[field]] = list(values) if field == "genre" else "; ".join(values)
        if changes:
            ui.show_model_changes(item, fields=[_BEETS_FIELDS[field] for field in FIELDS])
        if pretend:
            return
        item.store()
        # A field that the database holds as the user's stays out of the file too.
        added = read_record(_get(item, RECORD)).added
        changed = {change.field for change in changes}
        ours = {field for field in FIELDS if set(added.get(field, ())) & set(_get(item, field))}
        fields = tuple(field for field in FIELDS if field in ours | changed)
        if run and run.write(path, labels, replace(policy, fields=fields)):
            if in_step:
                item.mtime = item.current_mtime()
                item.store()
            plugins.send("after_write", item=item, path=item.path)


def _get(item: Item, field: str) -> tuple[str, ...]:
    value = item.get(_BEETS_FIELDS[field], with_album=False) or ()
    if isinstance(value, str):
        return (value,) if field == RECORD else tuple(part.strip() for part in value.split(";"))
    return tuple(value)


def _agree(album: Album, policy: Policy) -> None:
    """Give an album the first genre of most of its tracks, if there is one."""
    firsts = Counter(item.genres[0] if item.genres else "" for item in album.items())
    genre, count = firsts.most_common(1)[0]
    if genre and 2 * count > firsts.total() and (not album.genres or policy.existing == "replace"):
        album.genres = [genre]
        album.store(inherit=False)
