"""MajorMiner (Mandel and Ellis, 2008): how often players gave each tag, as `tag<TAB>count<TAB>mp3 path`."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from audiotag.audio.decode import Source
from audiotag.plugin import Corpus, Dataset, FileError, Progress, Track
from audiotag.tables import read_table
from audiotag_plugins.datasets.layout import commonest, find_file, locate, need_folder, paper_part, split_of
from audiotag_plugins.datasets.tag_kinds import kinds_of

LAYOUT = "three_column.txt and the clips that it lists"
NO_MUSIC = {"silent", "end", "nothing"}
"""The paper drops each clip that was given one of these."""
SHORTEST_S = 8


@dataclass(frozen=True)
class MajorMiner(Dataset):
    top: int = 25
    """How many of the most used tags to keep."""

    def __post_init__(self) -> None:
        if self.top < 1:
            raise ValueError("top must be 1 or more")

    def load(self, data: Path | None, progress: Progress) -> Corpus:
        folder = need_folder(data, "majorminer", LAYOUT)
        table = find_file(folder, "three_column.txt", "three_columns.txt")
        if table is None:
            raise FileError(folder, "three_column.txt is not here", f"--data must hold {LAYOUT}")
        uses: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for row in read_table(table, ("tag", "count", "path"), headerless=True).rows:
            count = row.number("count")
            if count < 0 or count % 1 or not (row["tag"] and row["path"]):
                raise row.error("expected a tag, a whole number and a path")
            uses[row["path"]][row["tag"].lower()] += int(count)
        clips = {name: tags for name, tags in uses.items() if not NO_MUSIC & set(+tags)}
        located = zip(locate(list(clips), folder, table), clips.values(), strict=True)
        usable = [(path, tags) for path, tags in located if not (path and _is_short(path))]
        totals: Counter[str] = Counter()
        for _, tags in usable:
            totals.update(tags)
        kept = commonest(totals, self.top)
        tracks, parts = [], []
        for number, (path, tags) in enumerate(usable):
            if path:
                tracks.append(Track(path, {tag: count for tag, count in (+tags).items() if tag in kept}))
                parts.append(paper_part(number))
        return Corpus(tracks, "frequency", kinds_of(kept), {"paper": lambda: split_of(parts)}, "paper")


def _is_short(clip: Path) -> bool:
    try:
        with Source(clip) as source:
            return source.duration_s < SHORTEST_S
    except FileError:
        return False  # it keeps its place in the split, and is reported when it is heard
