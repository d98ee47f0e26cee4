"""`audiotag cache`."""

import contextlib
from typing import Annotated

import typer

from audiotag.cli import output
from audiotag.cli.common import Format, FormatOption


def command(
    clear: Annotated[bool, typer.Option("--clear", help="Empty it. Undo history and taggers stay.")] = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Show where the feature cache is and how large, or empty it."""
    from audiotag.analysis.cache import Cache

    with contextlib.closing(Cache()) as cache:
        if clear:
            cache.clear()
        recordings, size_bytes = cache.usage()
    record = {"path": str(cache.file), "recordings": recordings, "megabytes": round(size_bytes / 1e6, 1)}
    output.print_records([record], format)
