"""`audiotag match`."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

from audiotag.cli import output
from audiotag.cli.common import Cluster, Features, Format, FormatOption, Jobs, Models, Report
from audiotag.errors import FileError, Skip, UsageError, log
from audiotag.files import check_destination
from audiotag.plugin import no_progress


def command(
    queries: Annotated[list[str], typer.Argument(metavar="QUERY", help="Tracks, or folders of them.")],
    index: Annotated[
        str,
        typer.Option(
            metavar="DIR", help="The folder of originals. It is indexed once, and never written to."
        ),
    ],
    features: Features = None,
    models: Models = None,
    summary: Annotated[
        list[str] | None,
        typer.Option(metavar="STATS", help="How cosine reduces frames, such as m or m32,r32."),
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="List the N best originals, convincing or not.", show_default=False
        ),
    ] = None,
    export: Annotated[
        Path | None,
        typer.Option(metavar="DIR", file_okay=False, help="Write each match as WAV clips, to check by ear."),
    ] = None,
    playlist: Annotated[
        Path | None,
        typer.Option(metavar="FILE.m3u", dir_okay=False, help="Write the originals as a playlist."),
    ] = None,
    report: Report = None,
    format: FormatOption = Format.TABLE,
    jobs: Jobs = None,
    cluster: Cluster = None,
) -> None:
    """Find which originals a track samples, where, and how they were changed.

    With --model cosine, list the originals that it sounds like.
    """
    from audiotag.audio.scan import scan
    from audiotag.cli import match_output
    from audiotag.cli.report import page
    from audiotag.matching import playlist as playlists
    from audiotag.matching.matcher import DEFAULT_TOP, Matcher
    from audiotag.matching.method import Method

    method = Method.build(features or (), models or (), summary)
    decides = method.retriever.impl.decides
    if export and not decides:
        raise UsageError(
            f"--export needs to know where a sample lies, which {method.retriever.name} does not say"
        )
    if export and export.resolve().is_relative_to(Path(index).resolve()):
        raise UsageError(
            f"{export}: clips written among the originals would be indexed; export them elsewhere"
        )
    if playlist:
        check_destination(playlist, "playlist", (".m3u", ".m3u8"))
    if report:
        page.check_destination(report)
    listed = list(scan(queries))
    if not any(isinstance(query, str) for query in listed):  # spare the wait for the index
        raise (
            listed[0]
            if listed and isinstance(listed[0], FileError)
            else FileError(queries[0], "holds no audio files")
        )

    results, clips = [], 0
    with contextlib.ExitStack() as stack:
        with output.progress() as progress:
            matcher = stack.enter_context(
                Matcher(index, method, jobs=jobs, cluster=cluster, progress=progress)
            )
        failed = sum(_tell(problem, "not indexed: ") for problem in matcher.problems)
        # On a terminal the results are their own progress, and a bar would run through them.
        progress = no_progress if sys.stdout.isatty() else stack.enter_context(output.progress())
        if format is Format.CSV:
            output.print_csv_row(match_output.CSV_COLUMNS)
        for result in matcher.search(listed, top or DEFAULT_TOP, progress):
            results.append(result)
            if result.problem:
                failed += _tell(result.problem)
            match_output.show(result, format, decides=decides, unconvincing=top is not None)
            if export and result.found:
                from audiotag.matching.clips import export_clips

                try:
                    clips += len(export_clips(result, export))
                except FileError as error:
                    failed += _tell(error)
    if export:
        log.info(f"{output.counted(clips, 'clip')} in {export}")
    if playlist:
        tracks = (
            match.original for result in results for match in (result.found if decides else result.matches)
        )
        log.info(f"{output.counted(playlists.write_playlist(playlist, tracks), 'track')} in {playlist}")
    if report:
        from audiotag.cli.report.match import write_report

        write_report(report, results, decides=decides)
    if failed:
        raise typer.Exit(1)


def _tell(problem: FileError, prefix: str = "") -> bool:
    """-> whether it is a failure."""
    if isinstance(problem, Skip):
        log.warning(f"{prefix or 'skipped '}{problem}")
        return False
    output.error(f"{prefix}{problem}")
    return True
