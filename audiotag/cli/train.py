"""`audiotag train`."""

import enum
from typing import Annotated

import typer

from audiotag.cli import output, scores
from audiotag.cli.common import Cluster, Features, Format, FormatOption, Jobs, Models
from audiotag.cli.scores import Data, DatasetOption, Seed, SegmentOption, Summaries


class Kind(enum.StrEnum):
    GENRE = "genre"
    MOOD = "mood"
    OTHER = "other"


def command(
    dataset: DatasetOption,
    data: Data = None,
    features: Features = None,
    summaries: Summaries = None,
    segment: SegmentOption = None,
    models: Models = None,
    kind: Annotated[
        Kind | None,
        typer.Option(case_sensitive=False, help="What the labels are, which selects their metadata field."),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="A taken name gets a number.", show_default="the dataset's")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace your tagger of that name.")] = False,
    guard: Annotated[
        bool,
        typer.Option(
            "--guard/--no-guard", help="Keep silent on music that is unlike every label's examples."
        ),
    ] = True,
    seed: Seed = 0,
    format: FormatOption = Format.TABLE,
    jobs: Jobs = None,
    cluster: Cluster = None,
) -> None:
    """Train a tagger on a dataset, or on your own music."""
    from audiotag.learning.training import train

    with output.progress() as progress:
        result = train(
            dataset,
            data,
            features=features or (),
            models=models or (),
            summary=summaries,
            segment=scores.parse_segment(segment),
            kind=kind.value if kind else None,
            name=name,
            overwrite=overwrite,
            guard=guard,
            seed=seed,
            jobs=jobs,
            cluster=cluster,
            progress=progress,
        )
    tagger = result.tagger
    labels = [label.name for label in tagger.heads[0].labels]
    use = f"audiotag tag PATH --tagger {tagger.name}"
    if format is Format.TABLE:
        for line in (
            f"Learnt {output.counted(len(labels), 'label')} from {output.counted(result.n_tracks, 'track')} "
            f"with {tagger.info['recipe']}",
            f"On held-out tracks: {scores.in_a_line(result.scores)}",
            f"Saved as {result.path}",
            f"Use it: {use}",
        ):
            print(output.printable(line))
    else:
        record = {"name": tagger.name, "path": str(result.path), "tracks": result.n_tracks, "command": use}
        record |= {"labels": labels if format is Format.JSON else "; ".join(labels), **tagger.info["scores"]}
        output.print_records([record], format)
    if result.failed:
        output.error(f"{output.counted(len(result.failed), 'file')} failed; the tagger learnt from the rest")
        raise typer.Exit(1)
