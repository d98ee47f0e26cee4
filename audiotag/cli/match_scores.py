"""Prints the scores of `evaluate` on a dataset of samples."""

from collections.abc import Mapping, Sequence
from typing import Any

from audiotag.cli import output
from audiotag.cli.common import Format

SHARES = {"map": "MAP", "top1": "Top-1", "found": "Found", "false_matches": "False matches"}


def show(records: Sequence[Mapping[str, Any]], format: Format) -> None:
    """`records` are those of `evaluate_matching`: the overall one is last, and has the most keys."""
    overall = records[-1]
    if format is Format.JSON:
        output.print_records(records, format)
    elif format is Format.CSV:
        output.print_records([{key: record.get(key) for key in overall} for record in records], format)
    else:
        keys = [key for key in SHARES if key in overall]
        rows = [
            ["all" if r is overall else r["split"], r["queries"], *(_share(r[key]) for key in keys)]
            for r in records
        ]
        title = f"{overall['dataset']}: {output.counted(overall['originals'], 'original')}"
        columns = ["Tier", "Queries", *(SHARES.get(key, key) for key in keys)]
        output.print_table(columns, rows, title=title, right=range(1, len(columns)))
        spread = f"MAP deviates by {overall['map_std']:.3f} over the folds. " if "map_std" in overall else ""
        print(f"{spread}A random order scores {_share(overall['chance_map'])}.")


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
