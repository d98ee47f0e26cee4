"""MagnaTagATune (Law and von Ahn, 2009): `annotations_final.csv`, and clips in the folders `0` to `f`.

The table has `clip_id`, a column of 0 or 1 for each of 188 tags, and `mp3_path`.
"""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

from audiotag.plugin import Corpus, Dataset, FileError, Progress, Track
from audiotag.tables import Row, read_table
from audiotag_plugins.datasets.layout import (
    commonest,
    find_file,
    locate,
    need_folder,
    paper_part,
    relative_path,
    split_of,
)
from audiotag_plugins.datasets.tag_kinds import kinds_of

LAYOUT = (
    "annotations_final.csv and the unpacked mp3.zip, from https://mirg.city.ac.uk/datasets/magnatagatune/"
)
STANDARD_PARTS = dict.fromkeys("0123456789ab", "train") | {"c": "valid"} | dict.fromkeys("def", "test")
STANDARD_TAGS = 50


@dataclass(frozen=True)
class MagnaTagATune(Dataset):
    top: int | None = None
    """Keep only this many of the most used tags. The standard split keeps 50 at most."""

    def __post_init__(self) -> None:
        if self.top is not None and self.top < 1:
            raise ValueError("top must be 1 or more")

    def load(self, data: Path | None, progress: Progress) -> Corpus:
        folder = need_folder(data, "magnatagatune", LAYOUT)
        path = find_file(folder, "annotations_final.csv")
        if path is None:
            raise FileError(folder, "annotations_final.csv is not here", f"--data must hold {LAYOUT}")
        table = read_table(path, ("clip_id", "mp3_path"))
        names = {
            column: name.lower()
            for column, name in zip(table.columns, table.header, strict=True)
            if column not in ("clip_id", "mp3_path", "")
        }
        given = [[names[column] for column in _marked(row, table.columns, names)] for row in table.rows]
        counts = Counter(tag for tags in given for tag in tags)
        kept = commonest(counts, self.top or len(names))
        listed = [row["mp3_path"] for row in table.rows]

        tracks, paper, standard = [], [], []
        for number, clip in enumerate(locate(listed, folder, path)):
            if clip and clip.stat().st_size:  # three of the published clips are empty files
                artist = clip.stem.partition("-")[0].replace("_", " ")
                tracks.append(Track(clip, {tag: 1 for tag in given[number] if tag in kept}, artist))
                paper.append(paper_part(number))
                standard.append(STANDARD_PARTS.get(relative_path(listed[number]).parent.name, ""))
        splits = {
            "paper": lambda: split_of(paper),
            "standard": lambda: replace(split_of(standard), labels=commonest(counts, STANDARD_TAGS)),
        }
        return Corpus(tracks, "presence", kinds_of(kept), splits, "paper")


def _marked(row: Row, columns: Sequence[str], tags: Container[str]) -> Iterator[str]:
    """The tag columns that hold 1. Nearly all of the five million cells are a plain 0, which is quick."""
    if any(columns[len(row.cells) :]):
        raise row.error(f"{len(row.cells)} cells under {len(columns)} columns")
    for column in compress(columns, map("0".__ne__, row.cells)):
        if column in tags and (mark := row.number(column)):
            if mark != 1:
                raise row.error(f"{column} must be 0 or 1, not {row[column]}")
            yield column
