"""`audiotag runs`: the runs that wrote tags."""

from audiotag.cli import output
from audiotag.cli.common import Format, FormatOption


def command(format: FormatOption = Format.TABLE) -> None:
    """List the runs that wrote tags, newest first. `audiotag undo RUN` takes one back."""
    from audiotag.metadata import list_runs

    runs = list_runs()
    if not runs:
        output.message("No run has written tags yet.")
    records = [
        {
            "run": run.id,
            "started": f"{run.started:%Y-%m-%d %H:%M}"
            if format is Format.TABLE
            else run.started.isoformat(timespec="seconds"),
            "files": run.n_files,
            "undone": run.n_undone,
            "description": run.description,
        }
        for run in runs
    ]
    output.print_records(records, format)
