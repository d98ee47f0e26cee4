"""The options that several commands share."""

import enum
import io
import sys
from pathlib import Path
from typing import Annotated

import typer


class Format(enum.StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def _encode_for(format: Format) -> Format:
    """CSV is UTF-8 everywhere. A pipe on Windows would have a code page that cannot spell most names."""
    if format == Format.CSV and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    return format


FormatOption = Annotated[
    Format,
    typer.Option(
        "--format", case_sensitive=False, callback=_encode_for, help="json prints one object per line."
    ),
]
Jobs = Annotated[
    int | None, typer.Option("--jobs", "-j", min=1, help="Worker processes.", show_default="one a core")
]
Cluster = Annotated[
    str | None, typer.Option("--cluster", metavar="ADDRESS", help="Analyse on this Dask scheduler's workers.")
]
Features = Annotated[
    list[str] | None,
    typer.Option("--feature", metavar="SPEC", help="NAME or NAME:key=value,... Repeat it to join features."),
]
Models = Annotated[
    list[str] | None,
    typer.Option("--model", metavar="SPEC", help="NAME or NAME:key=value,... Repeat it to chain models."),
]
TaggerOption = Annotated[
    str | None,
    typer.Option("--tagger", metavar="NAME|FILE", help="One that `audiotag taggers` lists, or a file."),
]
Report = Annotated[
    Path | None,
    typer.Option("--report", metavar="FILE.html", dir_okay=False, help="Also write a self-contained page."),
]
