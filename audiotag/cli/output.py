"""Results go to stdout, and progress and messages to stderr. Users' text is never read as markup."""

import contextlib
import csv
import functools
import json
import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TextIO

from audiotag.cli.common import Format
from audiotag.plugin import Progress, no_progress

if TYPE_CHECKING:
    from rich.console import Console

PROGRESS_DELAY_S = 0.3
"""A job that ends sooner never shows a bar, nor pays for loading one."""
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?(e[-+]?\d+)?")


def printable(text: object) -> str:
    """Escape control characters, and the bytes of a file name that is not UTF-8."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1].replace("\\udc", "\\x"), str(text))


@functools.cache
def console(*, stderr: bool = False) -> Console:
    """Rich, with markup off. Off a terminal, lines are never wrapped."""
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 10_000
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def message(text: str, style: str = "") -> None:
    """One line on stderr."""
    if sys.stderr.isatty():
        console(stderr=True).print(printable(text), style=style, soft_wrap=True)
    else:
        print(printable(text), file=sys.stderr)


def error(text: object) -> None:
    message(f"error: {text}", "red")


def counted(number: int, noun: str) -> str:
    """`counted(2, "file")` is "2 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def clock(time_s: float, decimals: int = 1) -> str:
    """83.25 -> "1:23.2"."""
    minutes, seconds = divmod(round(time_s, decimals), 60)
    return f"{minutes:.0f}:{seconds:0{3 + decimals if decimals else 2}.{decimals}f}"


def drawable(symbols: str, plain: str) -> str:
    """`symbols`, or else `plain` where stdout is not Unicode, as in a pipe on Windows."""
    return symbols if "utf" in (sys.stdout.encoding or "").lower() else plain


def print_json(record: Mapping[str, Any]) -> None:
    print(json.dumps(record))


def print_csv_row(cells: Iterable[object], file: TextIO | None = None) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    texts = ["" if cell is None else printable(cell) for cell in cells]
    safe = [f"'{t}" if t.startswith(tuple("=+-@")) and not _NUMBER.fullmatch(t) else t for t in texts]
    csv.writer(file or sys.stdout, lineterminator="\n").writerow(safe)


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], *, title: str = "", right: Iterable[int] = ()
) -> None:
    """`right` lists the columns to align right."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    numeric = set(right)
    for index, column in enumerate(columns):
        table.add_column(printable(column), justify="right" if index in numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*("" if cell is None else printable(cell) for cell in row))
    if title:
        console().print(printable(title), style="bold")
    console().print(table)


def print_records(records: Sequence[Mapping[str, Any]], format: Format) -> None:
    """Flat records with the same keys, in any of the three formats."""
    if format is Format.JSON:
        for record in records:
            print_json(record)
    elif records and format is Format.CSV:
        print_csv_row(records[0].keys())
        for record in records:
            print_csv_row(record.values())
    elif records:
        columns = [key.replace("_", " ").capitalize() for key in records[0]]
        print_table(columns, [list(record.values()) for record in records])


@contextlib.contextmanager
def progress() -> Iterator[Progress]:
    """A bar for the current stage on a terminal; nothing in pipes and cron."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    with contextlib.ExitStack() as stack:
        started, bar, current = time.monotonic(), None, None

        def update(stage: str, done: int, total: int) -> None:
            nonlocal bar, current
            if bar is None and (time.monotonic() - started > PROGRESS_DELAY_S or (total > 1 and not done)):
                bar = stack.enter_context(_progress_bar())
            if bar is not None:
                if stage != current:
                    for task in bar.task_ids:
                        bar.remove_task(task)
                    bar.add_task(printable(stage))
                    current = stage
                bar.update(bar.task_ids[0], completed=done, total=total or None)

        yield update


def _progress_bar() -> Any:
    from rich import progress as bars

    return bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=console(stderr=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=sys.stdout.isatty(),
    )
