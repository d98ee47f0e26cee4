"""`audiotag pull`."""

from pathlib import Path
from typing import Annotated

import typer

from audiotag.cli import output


def command(
    name: Annotated[str | None, typer.Argument(help="Leave it out to list what can be pulled.")] = None,
    source: Annotated[
        Path | None,
        typer.Option("--from", metavar="FOLDER|FILE|WHEEL", help="Take it from here, with no download."),
    ] = None,
) -> None:
    """Fetch a published network, check it and convert it, once."""
    from audiotag import registry

    if name is None:
        specs = registry.installed().specs("download").values()
        output.print_table(["Name", "What"], [[spec.name, spec.description] for spec in specs])
        return
    pull = registry.load_target(registry.installed().find("download", name))
    with output.progress() as progress:
        path = pull(name, source, progress)
    print(output.printable(path))
