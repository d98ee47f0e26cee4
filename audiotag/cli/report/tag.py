"""The page of `tag --report`: the library's genres, and the files that deserve a look."""

import collections
from pathlib import Path

from audiotag.cli.report.page import Html, check_destination, element, table, write_page
from audiotag.learning.labels import label_key
from audiotag.tagging.results import TagResult

MAX_ROWS = 2000
"""In each list. A browser chokes on a whole library, and the JSON output has it all."""
SECTIONS = {
    "disagree": ("Existing genre disagrees", ("File", "Your genre", "Heard")),
    "unsure": ("No genre", ("File", "Your genre", "Why")),
    "left out": ("Skipped or failed", ("File", "Outcome", "Why")),
}


def disagrees(result: TagResult) -> bool:
    """ "hip hop" agrees with "Hip-Hop", and "Hard Rock" with "Rock"."""
    theirs = [label_key(genre) for genre in result.existing_genres]
    ours = [label_key(genre.label) for genre in result.genres]
    return bool(theirs and ours) and not any(a in b or b in a for a in theirs for b in ours)


class TagReport:
    """Collects results as they arrive."""

    def __init__(self, path: Path) -> None:
        check_destination(path)
        self._path = path
        self._genres: collections.Counter[str] = collections.Counter()
        self._counts: collections.Counter[str] = collections.Counter()
        self._rows: dict[str, list[tuple[str, ...]]] = {section: [] for section in SECTIONS}

    def _list(self, section: str, *row: str) -> None:
        self._counts[section] += 1
        if self._counts[section] <= MAX_ROWS:
            self._rows[section].append(row)

    def add(self, result: TagResult) -> None:
        theirs = "; ".join(result.existing_genres)
        self._genres.update(genre.label for genre in result.genres[:1])
        if result.status != "ok":
            self._list("left out", result.path, result.outcome, result.reason)
        elif not result.genres:
            self._list("unsure", result.path, theirs, result.reason or "no genre reached its threshold")
        if disagrees(result):
            self._list(
                "disagree", result.path, theirs, ", ".join(f"{g.label} {g.score:.2f}" for g in result.genres)
            )

    def _section(self, section: str) -> list[Html]:
        (title, columns), count = SECTIONS[section], self._counts[section]
        more = [element("p", f"The first {MAX_ROWS:,} are listed.", class_="muted")] * (count > MAX_ROWS)
        body = table(columns, self._rows[section]) if count else element("p", "None.", class_="muted")
        return [element("h2", f"{title} ({count:,})"), *more, body]

    def write(self, summary: str, tagger: str) -> None:
        most = max(self._genres.values(), default=1)
        bars = (
            (genre, f"{count:,}", element("div", class_="bar", style=f"width: {24 * count / most:.1f}rem"))
            for genre, count in self._genres.most_common()
        )
        write_page(
            self._path,
            "What audiotag heard",
            element("p", f"{summary}. Tagger: {tagger}."),
            element("h2", "Genres"),
            table(("First genre", "Files", ""), bars),
            *(part for section in SECTIONS for part in self._section(section)),
        )
