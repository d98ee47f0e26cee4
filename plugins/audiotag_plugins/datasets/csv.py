"""A table with a `path` column, and labels in `genre`, `mood`, `tags` or `label`.

`artist`, `count` and `split` are optional. A file may have several rows, and a cell several labels.
"""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from audiotag.learning.labels import label_key
from audiotag.plugin import Corpus, Dataset, FileError, LabelKind, Progress, Track, UsageError
from audiotag.tables import Row, Table, column_name, read_table
from audiotag_plugins.datasets.layout import relative_path, split_of

LABEL_COLUMNS: dict[str, LabelKind] = {"label": "genre", "genre": "genre", "mood": "mood", "tags": "other"}
ALIASES = {
    **dict.fromkeys(("file", "filename", "file_name", "filepath", "file_path"), "path"),
    "labels": "label",
    "genres": "genre",
    "moods": "mood",
    "tag": "tags",
    "artists": "artist",
}
PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "validation", "val", "dev"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
}
BLANKS = frozenset({"", "-", "n/a", "#n/a", "na", "nan", "null"})
"""How spreadsheets and data frames write an empty cell."""


@dataclass(frozen=True)
class Csv(Dataset):
    target: Literal["label", "presence", "frequency"] | None = None
    """By default: frequency with a `count` column, presence if any file has two labels, or else label."""
    columns: str | None = None
    """The label columns to use, joined by `+`. Any column will do."""
    audio: str | None = None
    """The folder that relative paths start from. By default, the table's."""
    min_tracks: int = 1
    """Labels of fewer files are left out."""

    def load(self, data: Path | None, progress: Progress) -> Corpus:
        if data is None or data.is_dir():
            raise UsageError(
                "dataset csv needs --data FILE.csv, with the columns path and genre, mood or tags"
            )
        table = read_table(data, ("path",), ALIASES)
        columns = self._label_columns(table, data)
        root = relative_path(self.audio) if self.audio else data.parent
        labels: defaultdict[Path, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
        artists: defaultdict[Path, str] = defaultdict(str)
        parts: dict[Path, str] = {}
        kinds: dict[str, LabelKind] = {}
        for row in table.rows:
            if not row["path"]:
                raise row.error("its path is empty")
            path = _resolve(root, row["path"])
            count, counts = _count(row) if "count" in table.columns else 1, labels[path]
            for column in columns:
                for name in _labels(row[column] if count else ""):
                    counts[name] += count
                    kinds.setdefault(name, LABEL_COLUMNS.get(column, "other"))
            if row["artist"].lower() not in BLANKS:
                artists[path] = row["artist"]
            if row["split"] and parts.setdefault(path, _part(row)) != _part(row):
                raise row.error(f"{row['path']} is in two parts of the split")
        if labels and not any(map(os.path.isfile, labels)):
            raise FileError(
                data,
                f"none of the files that it lists is there, such as {next(iter(labels))}",
                "name their folder, as in --dataset csv:audio=FOLDER",
            )

        keys = {path: {label_key(name) for name in counts} for path, counts in labels.items()}
        crowded = next((path for path in keys if len(keys[path]) > 1), None)
        if crowded and self.target == "label":
            raise FileError(data, f"{crowded.name} has several labels", "use csv:target=presence")
        kind = self.target or (
            "frequency" if "count" in table.columns else "presence" if crowded else "label"
        )
        n_files = Counter(key for of_file in keys.values() for key in of_file)
        tracks = [
            Track(
                path,
                {
                    name: count if kind == "frequency" else 1
                    for name, count in counts.items()
                    if n_files[label_key(name)] >= self.min_tracks
                },
                artists[path],
            )
            for path, counts in labels.items()
        ]
        if parts:
            return Corpus(
                tracks,
                kind,
                kinds,
                {"standard": lambda: split_of(parts.get(p, "") for p in labels)},
                "standard",
            )
        return Corpus(
            tracks, kind, kinds, default_split="artist" if len(set(artists.values())) > 2 else "10fold"
        )

    def _label_columns(self, table: Table, path: Path) -> list[str]:
        if self.columns is None:
            wanted = [column for column in LABEL_COLUMNS if column in table.columns]
        else:
            wanted = [column_name(name, ALIASES) for name in self.columns.split("+")]
        if not wanted or not set(wanted) <= set(table.columns):
            raise FileError(
                path,
                f"it has no column named {self.columns or 'genre, mood, tags or label'}, "
                f"only {', '.join(table.header)}",
                "choose one with --dataset csv:columns=NAME",
            )
        return wanted


def _resolve(root: Path, text: str) -> Path:
    """A table made on macOS may spell accents in another Unicode form than this file system does."""
    spellings = dict.fromkeys([text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)])
    paths = [Path(os.path.normpath(root / relative_path(spelling))) for spelling in spellings]
    return next(filter(os.path.exists, paths), paths[0])


def _labels(cell: str) -> Iterator[str]:
    return (name for name in map(str.strip, re.split("[;,|\n]", cell)) if name.lower() not in BLANKS)


def _count(row: Row) -> float:
    count = row.number("count")
    if not 0 <= count < 1e15:
        raise row.error(f"count must be from 0 to 10^15, not {row['count']}")
    return count


def _part(row: Row) -> str:
    if row["split"].lower() not in PARTS:
        raise row.error(f"split must be train, valid or test, not {row['split']!r}")
    return PARTS[row["split"].lower()]
