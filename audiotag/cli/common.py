"""The options that several commands share."""

import enum
from pathlib import Path
from typing import Annotated

import typer


class Format(enum.StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


FormatOption = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="json prints one object per line.")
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
