"""Prints one query's matches: as a timeline, or as JSON or CSV."""

import shutil
import sys
from collections.abc import Sequence

from audiotag.cli import output
from audiotag.cli.common import Format
from audiotag.cli.output import clock
from audiotag.matching.results import Match, Result
from audiotag.retrieval import Placement

CSV_COLUMNS = (
    *("query", "status", "original", "score", "confident"),
    *("query_start_s", "original_start_s", "length_s", "semitones", "speed", "query_starts_s"),
)
WIDEST_BAR = 100
LISTED_PASSES = 6


def show(result: Result, format: Format, *, decides: bool, unconvincing: bool) -> None:
    """`unconvincing` adds the candidates that are not confident to the timeline and the CSV."""
    matches = result.matches if unconvincing or not decides else result.found
    if format is Format.JSON:
        output.print_json(result.to_json())
    elif format is Format.CSV:
        _show_rows(result, matches)
    elif result.problem is None and decides:
        _show_timeline(result, matches)
    elif result.problem is None:
        rows = [(f"{match.score:.3f}", match.original) for match in matches]
        output.print_table(["Similarity", "Original"], rows, title=f"{result.query} sounds like", right=[0])
    sys.stdout.flush()


def headline(result: Result) -> str:
    return f"{output.counted(len(result.found), 'original')} found" if result.found else "no match"


def describe_excerpt(placement: Placement) -> str:
    start_s, semitones = placement.original_start_s, round(placement.semitones, 2) + 0.0
    span = f"{clock(start_s)} to {clock(start_s + placement.length_s)} of the original"
    return f"{span} ({placement.length_s:.1f} s), {semitones:+.2f} semitones, speed {placement.speed:.3f}"


def describe_passes(placement: Placement, most: int = LISTED_PASSES) -> str:
    times = [clock(start_s) for start_s in placement.query_starts_s]
    listed = times if len(times) <= most else [*times[: most - 2], "...", times[-1]]
    return f"heard {'once' if len(times) == 1 else f'{len(times)} times'}, at {', '.join(listed)}"


def bar(placement: Placement, duration_s: float, width: int, marks: str = "·█▒") -> str:
    """The query from left to right. Passes take turns in two shades, so that a loop can be counted."""
    cells = [marks[0]] * width
    for number, start_s in enumerate(placement.query_starts_s):
        first = min(round(start_s / duration_s * width), width - 1)
        last = min(round((start_s + placement.query_length_s) / duration_s * width), width)
        for cell in range(first, max(last, first + 1)):
            cells[cell] = marks[1 + number % 2]
    return "".join(cells)


def _line(text: str, style: str = "") -> None:
    if sys.stdout.isatty():
        output.console().print(output.printable(text), style=style, soft_wrap=True)
    else:
        print(output.printable(text))


def _show_timeline(result: Result, matches: Sequence[Match]) -> None:
    _line(f"{result.query}: {headline(result)}", "bold")
    width = min(max(shutil.get_terminal_size().columns - 16, 10), WIDEST_BAR)
    marks = output.drawable("·█▒", ".#=")
    for match in matches:
        if not match.confident:
            _line(f"  {match.original} (score {match.score:.0f}, not convincing)", "dim")
            continue
        _line(f"  {match.original} (score {match.score:.0f})", "green")
        for placement in match.placements:
            _line(f"    {describe_excerpt(placement)}")
            _line(f"    {describe_passes(placement)}")
            _line(
                f"    0:00 {bar(placement, result.duration_s, width, marks)} {clock(result.duration_s, 0)}",
                "cyan",
            )


def _show_rows(result: Result, matches: Sequence[Match]) -> None:
    """A row for each excerpt; a query without a match gets one too."""
    for record in [match.to_json() for match in matches] or [{}]:
        for sample in [record, *record.get("other_samples", ())]:
            row = {"query": result.query, "status": result.status, **record, **sample}
            row["query_starts_s"] = " ".join(map(str, row.get("query_starts_s", ())))
            output.print_csv_row(row.get(column) for column in CSV_COLUMNS)
