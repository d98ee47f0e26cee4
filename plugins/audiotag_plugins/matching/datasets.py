"""Datasets that pair queries with the originals that they sample."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from audiotag.errors import log
from audiotag.plugin import Corpus, Dataset, FileError, Progress, Split, Track, UsageError
from audiotag.tables import Row, read_table
from audiotag_plugins.datasets.layout import audio_files

ALL_QUERIES = "standard"


def _corpus(
    originals: Sequence[Path], truth: Mapping[Path, Iterable[Path]], parts: Mapping[str, Iterable[Path]]
) -> Corpus:
    number = {path: index for index, path in enumerate(dict.fromkeys([*originals, *truth]))}
    tracks = [Track(path, dict.fromkeys(map(str, truth.get(path, ())), 1.0)) for path in number]
    searched = [number[path] for path in originals]
    splits = {
        name: partial(Split, searched, [], [number[query] for query in dict.fromkeys(queries)])
        for name, queries in {**parts, ALL_QUERIES: truth}.items()
    }
    return Corpus(tracks, "samples", splits=splits, default_split=ALL_QUERIES)


def _audio_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise FileError(folder, "no such folder")
    return audio_files(folder)


class _Finder:
    """Finds a folder's audio files by their paths within it, or else by name in any letter case."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files = _audio_files(folder)
        self._by_real_path = {os.path.realpath(path): path for path in self.files}
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in self.files:
            self._by_name[path.name.casefold()].append(path)

    def find(self, row: Row, column: str) -> Path:
        text = row[column].replace("\\", "/")
        for base in (self.folder, row.path.parent):
            if found := self._by_real_path.get(os.path.realpath(base / text)):
                return found
        namesakes = self._by_name.get(text.casefold(), [])
        if len(namesakes) != 1:
            raise row.error(f"{column} {text!r} names {len(namesakes) or 'no'} audio files in {self.folder}")
        return namesakes[0]


@dataclass(frozen=True)
class Samples(Dataset):
    """A truth.csv with the columns query and original, and perhaps tier.

    A query has one row for each original that it samples, or one with no original if it samples nothing.
    """

    originals: str = "originals"
    """Their folder, from that of the truth file. All its audio is searched."""
    queries: str = "queries"

    def load(self, data: Path | None, progress: Progress) -> Corpus:
        if data is None:
            raise UsageError("samples needs --data: a truth file, or the folder that holds truth.csv")
        file = data / "truth.csv" if data.is_dir() else data
        rows = read_table(file, ["query", "original"]).rows
        if not rows:
            raise FileError(file, "it lists no queries")
        folder = file.parent / os.path.expanduser(self.originals)
        if not folder.is_dir():
            raise FileError(
                folder, "no such folder", "name the originals: --dataset samples:originals=FOLDER"
            )
        originals, queries = _Finder(folder), _Finder(file.parent / os.path.expanduser(self.queries))
        truth: dict[Path, list[Path]] = {}
        tiers = defaultdict(list)
        for row in rows:
            query = queries.find(row, "query")
            truth.setdefault(query, []).extend([originals.find(row, "original")] if row["original"] else [])
            if tier := row["tier"].lower():
                tiers[f"{tier} tier" if tier == ALL_QUERIES else tier].append(query)
        return _corpus(originals.files, truth, tiers)


@dataclass(frozen=True)
class Sample100(Dataset):
    """Van Balen's samples.csv, beside audio files named like T027.wav. Other audio there serves as noise."""

    def load(self, data: Path | None, progress: Progress) -> Corpus:
        layout = (
            "samples.csv from https://github.com/jvbalen/sample_100 and your own audio, named like T027.wav"
        )
        if data is None:
            raise UsageError(f"sample100 needs --data: a folder with {layout}")
        files = _audio_files(data)
        table = min(data.rglob("*samples.csv"), default=None)
        if table is None:
            raise FileError(data, "holds no samples.csv", f"it needs {layout}")
        rows = read_table(table, ["original_track_id", "sample_track_id"]).rows
        pairs = {(row["sample_track_id"].upper(), row["original_track_id"].upper()) for row in rows}
        audio = {path.stem.upper(): path for path in files}
        truth = defaultdict(list)
        for query, original in sorted(pairs):
            if query in audio and original in audio:
                truth[audio[query]].append(audio[original])
        if not truth:
            raise FileError(data, "holds the audio of no pair of query and original", f"it needs {layout}")
        if missing := sorted({track for pair in pairs for track in pair} - set(audio)):
            log.warning(
                f"left out, for want of audio: the pairs of {len(missing)} tracks, such as {missing[0]}"
            )
        only_queries = {query for query, _ in pairs} - {original for _, original in pairs}
        return _corpus([path for path in files if path.stem.upper() not in only_queries], truth, {})
