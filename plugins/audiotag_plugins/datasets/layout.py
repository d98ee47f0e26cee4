"""What the loaders share: finding a dataset's parts in whichever folder the user points at."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from audiotag.audio.scan import scan
from audiotag.errors import Skip, log
from audiotag.plugin import FileError, Split, UsageError

SEARCH_DEPTH = 3
"""How far below `--data` a dataset's parts may lie."""


def need_folder(data: Path | None, dataset: str, what: str) -> Path:
    """`data`, or an error that says what `--data` should hold."""
    if data is None:
        raise UsageError(f"dataset {dataset} needs --data FOLDER, holding {what}")
    if not data.is_dir():
        raise FileError(data, "not a folder", f"--data must hold {what}")
    return data


def audio_files(folder: Path) -> list[Path]:
    """All the audio at any depth, in a fixed order. What cannot be listed gets a warning."""
    files = []
    for found in scan([folder]):
        if isinstance(found, str):
            files.append(Path(found))
        elif not isinstance(found, Skip):
            log.warning("Left out %s", found)
    return files


def find_file(folder: Path, *names: str) -> Path | None:
    """The file with one of these names that is nearest below `folder`, or else beside it."""
    patterns = [f"{'*/' * depth}{name}" for depth in range(SEARCH_DEPTH) for name in names]
    below = (path for pattern in patterns for path in sorted(folder.glob(pattern)))
    beside = (folder.absolute().parent / name for name in names)
    return next((path for place in (below, beside) for path in place if path.is_file()), None)


def relative_path(text: str) -> Path:
    """A path as a table spells it, with either kind of slash."""
    return Path(os.path.expanduser(text.replace("\\", "/")))


def _tail(path: Path) -> tuple[str, str]:
    return unicodedata.normalize("NFC", path.parent.name), unicodedata.normalize("NFC", path.stem)


def locate(listed: Sequence[str], folder: Path, table: Path) -> list[Path | None]:
    """The audio below `folder` for each path in `table`, matched by its last folder and stem; None if absent.

    So it does not matter where an archive was unpacked, or whether its files were converted.
    """
    files = audio_files(folder)
    by_tail = {_tail(file): file for file in files}
    listed_tails = [_tail(relative_path(text)) for text in listed]
    have, want = (Counter(stem for _, stem in tails) for tails in (by_tail, listed_tails))
    by_stem = {stem: file for (_, stem), file in by_tail.items() if have[stem] == want[stem] == 1}
    found = [by_tail.get(tail) or by_stem.get(tail[1]) for tail in listed_tails]
    if not any(found):
        raise FileError(
            folder, f"none of the audio that {table.name} lists is here", "unpack it into this folder"
        )
    if missing := found.count(None):
        log.warning("%d of the %d clips in %s are not in %s", missing, len(found), table.name, folder)
    return found


def commonest(counts: Counter[str], how_many: int) -> Collection[str]:
    """The most used tags. Ties go by name, so that the order of a file's rows does not matter."""
    return set(sorted(+counts, key=lambda tag: (-counts[tag], tag))[:how_many])


def split_of(parts: Iterable[str]) -> Split:
    """From "train", "valid", "test" or anything else for each track."""
    indexes = defaultdict(list)
    for index, part in enumerate(parts):
        indexes[part].append(index)
    return Split(indexes["train"], indexes["valid"], indexes["test"])


def paper_part(row: int) -> str:
    """Of every ten clips, the paper validates on the 6th and tests on the 7th and 8th. `row` starts at 0."""
    return {5: "valid", 6: "test", 7: "test"}.get(row % 10, "train")
