"""`audiotag taggers`."""

from typing import Annotated

import typer

from audiotag.cli import output, scores
from audiotag.cli.common import Format, FormatOption


def command(
    tagger: Annotated[
        str | None, typer.Argument(metavar="[NAME|FILE]", help="List this one's labels and thresholds.")
    ] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """List the taggers: the built-in one, and those that you trained."""
    from audiotag.learning.tagger import list_taggers, load_tagger

    if tagger is not None:
        labels = [
            {
                "label": label.name,
                "kind": label.kind,
                "threshold": round(label.threshold, 3) if label.threshold <= 1 else None,
            }
            for label in load_tagger(tagger).labels
        ]
        output.print_records(labels, format)
        return
    records = []
    for entry in list_taggers():
        info = entry.info
        if format is Format.JSON:
            records.append(
                {**info, "name": entry.name, "path": str(entry.path), "labels": list(entry.labels)}
            )
        else:
            origin = (
                info.get("description") or f"--dataset {info.get('dataset', '?')} {info.get('recipe', '')}"
            )
            held_out = scores.in_a_line(info.get("scores", {}))
            records.append(
                {
                    "name": entry.name,
                    "labels": len(entry.labels),
                    "made_from": origin,
                    "held-out scores": held_out,
                }
            )
    output.print_records(records, format)
