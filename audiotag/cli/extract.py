"""`audiotag extract`."""

import io
import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from audiotag.cli import output
from audiotag.cli.common import Cluster, Features, Jobs
from audiotag.cli.scores import SegmentOption, Summaries, parse_segment
from audiotag.errors import AudiotagError, FileError, Skip, log
from audiotag.files import check_destination, replacing

if TYPE_CHECKING:
    from audiotag.learning.extract import Extracted


def _write_npz(file: BinaryIO, tracks: Iterable[Extracted]) -> None:
    import numpy as np

    paths, rows = zip(*((track.path, track.rows) for track in tracks), strict=True)
    track = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
    np.savez(file, paths=np.array(paths), rows=np.concatenate(rows), track=track)


def _write_csv(file: BinaryIO, tracks: Iterable[Extracted]) -> None:
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    for number, track in enumerate(tracks):
        if not number:
            output.print_csv_row(["path", "row", *range(track.rows.shape[1])], text)
        for index, row in enumerate(track.rows.tolist()):
            output.print_csv_row([track.path, index, *(f"{value:.7g}" for value in row)], text)
    text.detach()


def _write_jsonl(file: BinaryIO, tracks: Iterable[Extracted]) -> None:
    for track in tracks:
        file.write(json.dumps({"path": track.path, "rows": track.rows.tolist()}).encode() + b"\n")


WRITERS = {".npz": _write_npz, ".csv": _write_csv, ".jsonl": _write_jsonl}


def command(
    paths: Annotated[list[str], typer.Argument(metavar="PATH", help="Files, or folders to search.")],
    destination: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE", dir_okay=False, help=f"Ends in {', '.join(WRITERS)}."),
    ],
    features: Features = None,
    summaries: Summaries = None,
    segment: SegmentOption = None,
    frames: Annotated[bool, typer.Option("--frames", help="Write every frame, not summaries.")] = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
) -> None:
    """Write features to a file, for use in other programs."""
    from audiotag.learning.extract import extract

    check_destination(destination, "output", WRITERS)
    write = WRITERS[destination.suffix.lower()]
    n_written = n_failed = 0

    def good(results: Iterable[Extracted | FileError]) -> Iterator[Extracted]:
        nonlocal n_written, n_failed
        for result in results:
            if isinstance(result, Skip):
                log.warning(f"skipped {result}")
            elif isinstance(result, FileError):
                output.error(result)
                n_failed += 1
            else:
                n_written += 1
                yield result

    with output.progress() as progress:
        tracks = good(
            extract(
                paths,
                features=features or (),
                summary=summaries,
                segment=parse_segment(segment),
                frames=frames,
                jobs=jobs,
                cluster=cluster,
                progress=progress,
            )
        )
        if (first := next(tracks, None)) is None:
            raise AudiotagError(f"no usable audio in {', '.join(paths)}; nothing was written")
        with replacing(destination) as file:
            write(file, itertools.chain([first], tracks))
    log.info(f"Wrote the features of {output.counted(n_written, 'file')} to {destination}")
    if n_failed:
        raise typer.Exit(1)
