"""`audiotag undo`: take back what a run wrote."""

from collections import Counter
from typing import Annotated

import typer

from audiotag.cli import output
from audiotag.cli.common import Format, FormatOption
from audiotag.errors import log

_COLUMNS = ("run", "path", "status", "reason")
_SUMMARY = {"restored": "restored", "unchanged": "unchanged", "skipped": "skipped", "error": "failed"}


def command(
    run: Annotated[
        int | None,
        typer.Argument(
            metavar="RUN",
            help="A number that `audiotag runs` lists.",
            show_default="the newest not yet undone",
        ),
    ] = None,
    search: Annotated[
        list[str] | None,
        typer.Option(metavar="FOLDER", help="Look here for the files that were moved or renamed since."),
    ] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Restore the fields that a run replaced. What you have edited since is left alone."""
    from audiotag.metadata import undo

    counts: Counter[str] = Counter()
    with output.progress() as progress:
        for outcome in undo(run, search=search or (), progress=progress):
            run = outcome.run
            row = (run, str(outcome.path), outcome.status, outcome.reason)
            if format is Format.JSON:
                output.print_json(dict(zip(_COLUMNS, row, strict=True)))
            elif format is Format.CSV:
                if not counts:
                    output.print_csv_row(_COLUMNS)
                output.print_csv_row(row)
            elif outcome.reason:
                print(output.printable(f"{_SUMMARY[outcome.status]}: {outcome.path}: {outcome.reason}"))
            counts[outcome.status] += 1
    summary = ", ".join(f"{counts[status]:,} {word}" for status, word in _SUMMARY.items())
    log.info("Run %s: %s.", run, summary)
    if left := counts["skipped"] + counts["error"]:
        log.info(
            "`audiotag undo` will try %s again; to undo an earlier run, give its number.",
            output.counted(left, "file"),
        )
    if counts["error"]:
        raise typer.Exit(1)
