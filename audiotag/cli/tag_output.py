"""Shows the results of `tag` as they arrive, so that memory does not grow with the library."""

import contextlib
import itertools
import os
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Mapping

from audiotag.analysis.executors import open_executor
from audiotag.cli import output
from audiotag.cli.common import Format
from audiotag.errors import FileError
from audiotag.learning.tagger import Tagger
from audiotag.metadata.policy import RECORD
from audiotag.tagging.choosing import renamed
from audiotag.tagging.results import Outcome, TagResult
from audiotag.tagging.timeline import trace

Show = Callable[[TagResult], None]

COLUMNS = ("File", "Genres", "Tags", "Changes")
SHARES = (0.26, 0.18, 0.28, 0.28)
CSV_COLUMNS = (
    "path",
    "status",
    "genres",
    "genre_scores",
    "tags",
    "tag_scores",
    "written",
    "changes",
    "reason",
)
REDRAW_S = 0.2
LEVELS = " ▁▂▃▄▅▆▇█"
EXPLAINED_CONTENDERS = 3


def summary(counts: Mapping[Outcome, int], write_tags: bool) -> str:
    outcomes: list[Outcome] = [
        "written" if write_tags else "to write",
        "unchanged",
        "unsure",
        "skipped",
        "failed",
    ]
    parts = ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in outcomes)
    return f"{output.counted(sum(counts.values()), 'file')}: {parts}"


def _changes(result: TagResult) -> list[str]:
    shown = {each.label for each in result.genres + result.tags}
    arrow = output.drawable(" → ", " -> ")
    return [
        f"{field}: {'; '.join(old) + arrow if old else '+ '}"
        + ("as shown" if field == "tags" and set(new) == shown else "; ".join(new))
        for field, old, new in result.changes
        if field != RECORD
    ]


def _cells(result: TagResult, name: str) -> list[list[str]]:
    """The lines of each column."""
    genres = [f"{each.label} {each.score:.2f}" for each in result.genres]
    note = f"{result.outcome}: {result.reason}" if result.reason else result.outcome
    cells = [
        [name],
        genres or ["-"],
        [", ".join(t.label for t in result.tags) or "-"],
        _changes(result) or [note],
    ]
    return [[output.printable(line) for line in cell] for cell in cells]


class _Table:
    """Fixed columns under a heading for each folder. Rich would need all rows first, and 2 ms for each."""

    def __init__(self) -> None:
        room = max(60, shutil.get_terminal_size().columns) - 2 * len(SHARES)
        self._widths = [int(room * share) for share in SHARES]
        self._folder: str | None = None
        self._lines: list[tuple[str, str]] = []
        self._drawn_at = 0.0

    def _add(self, cells: Iterable[list[str]], style: str) -> None:
        from rich.cells import cell_len

        wrapped = [
            [part for line in cell for part in textwrap.wrap(line, width, break_on_hyphens=False)]
            for cell, width in zip(cells, self._widths, strict=True)
        ]
        for parts in itertools.zip_longest(*wrapped, fillvalue=""):
            padded = (part + " " * (w - cell_len(part)) for part, w in zip(parts, self._widths, strict=True))
            self._lines.append(("  ".join(padded).rstrip() + "\n", style))

    def show(self, result: TagResult) -> None:
        folder, name = os.path.split(result.path)
        if self._folder is None:
            self._add(([column] for column in COLUMNS), "bold")
        if folder != (self._folder or ""):
            self._lines.append((output.printable(os.path.join(folder or ".", "")) + "\n", "cyan"))
        self._folder = folder
        cells = _cells(result, name)
        if result.genres and result.existing_genres and all(c.field != "genre" for c in result.changes):
            cells[-1].insert(0, output.printable(f"your genre stays: {'; '.join(result.existing_genres)}"))
        self._add(cells, {"failed": "red", "skipped": "yellow"}.get(result.outcome, ""))
        if time.monotonic() - self._drawn_at > REDRAW_S:
            self.flush()

    def flush(self) -> None:
        from rich.segment import Segment, Segments
        from rich.style import Style

        # While the progress bar is up, only its own console can print above it.
        console = output.console(stderr=sys.stderr.isatty())
        console.print(
            Segments(Segment(line, Style.parse(style or "none")) for line, style in self._lines), crop=False
        )
        self._lines, self._drawn_at = [], time.monotonic()


def _show_line(result: TagResult) -> None:
    print("\t".join(", ".join(cell) for cell in _cells(result, result.path)))


def _show_csv(result: TagResult) -> None:
    labels = (
        "; ".join(texts)
        for group in (result.genres, result.tags)
        for texts in ([each.label for each in group], [f"{each.score:.3f}" for each in group])
    )
    changes = ", ".join(_changes(result))
    output.print_csv_row(
        [result.path, result.status, *labels, str(result.written).lower(), changes, result.reason]
    )


@contextlib.contextmanager
def printing(format: Format) -> Iterator[Show]:
    """A table on a terminal, and one tab-separated line a file in a pipe; or JSON, or CSV."""
    if format is Format.TABLE and sys.stdout.isatty():
        table = _Table()
        try:
            yield table.show
        finally:
            table.flush()
        return

    def show(result: TagResult) -> None:
        if result.status == "error":
            output.error(f"{result.path}: {result.reason}")
        if format is Format.JSON:
            output.print_json(result.to_json())
        else:
            (_show_csv if format is Format.CSV else _show_line)(result)

    if format is Format.CSV:
        output.print_csv_row(CSV_COLUMNS)
    yield show


@contextlib.contextmanager
def explaining(tagger: Tagger, rename: Mapping[str, str]) -> Iterator[Show]:
    """Under each file, a strip over time for its accepted labels and the nearest contenders."""
    names = renamed(tagger, rename)
    levels, edge = output.drawable(LEVELS, " ..::==##"), output.drawable("│", "|")
    margin = max(map(len, names)) + 9
    room = max(20, min(80, shutil.get_terminal_size().columns - margin - 1))

    def show(result: TagResult) -> None:
        print(f"{output.printable(result.path)}  ({', '.join(_cells(result, '')[-1])})")
        if result.status != "ok" and not (result.genres or result.tags):
            return
        try:
            timeline = trace(result.path, tagger, room, executor)
        except FileError as error:
            output.error(error)
            return
        accepted = {each.label: f"{each.score:.2f}" for each in result.genres + result.tags}
        ranked = (-timeline.scores.mean(axis=0)).argsort()
        rivals = dict.fromkeys(names[i] for i in ranked if tagger.labels[i].kind in ("genre", "veto"))
        contenders = [name for name in rivals if name not in accepted][:EXPLAINED_CONTENDERS]
        repeat = room // len(timeline.starts_s)
        for name in [*accepted, *contenders]:
            scores = timeline.scores[:, [each == name for each in names]].max(axis=1)  # renaming can merge
            strip = "".join(levels[round(p * 8)] * repeat for p in scores.tolist())
            score = accepted.get(name, "no")
            print(f"  {output.printable(name):{margin - 9}} {score:>4} {edge}{strip}{edge}")
        end = output.clock(timeline.duration_s, 0)
        print(f"{'':{margin}}0:00{end:>{repeat * len(timeline.starts_s) - 4}}\n")

    with open_executor(1) as executor:
        yield show
