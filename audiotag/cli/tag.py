"""`audiotag tag`."""

import collections
import contextlib
import enum
import os
from typing import TYPE_CHECKING, Annotated

import typer

from audiotag.cli import output
from audiotag.cli.common import Cluster, Format, FormatOption, Jobs, Report, TaggerOption
from audiotag.errors import UsageError, log

if TYPE_CHECKING:
    from audiotag.tagging.results import Outcome

WRITING, LABELS = "Writing", "Labels"


class Existing(enum.Enum):
    KEEP = "keep"
    MERGE = "merge"
    REPLACE = "replace"


def command(
    context: typer.Context,
    paths: Annotated[list[str], typer.Argument(metavar="PATH", help="Files, or folders to search.")],
    write_tags: Annotated[
        bool,
        typer.Option(
            "--write-tags",
            help="Write the changes. `audiotag undo` takes them back.",
            rich_help_panel=WRITING,
        ),
    ] = False,
    existing: Annotated[
        Existing,
        typer.Option(case_sensitive=False, help="What becomes of your own values.", rich_help_panel=WRITING),
    ] = Existing.KEEP,
    fields: Annotated[
        str, typer.Option(help="The fields to write.", rich_help_panel=WRITING)
    ] = "genre,mood,tags",
    single_value: Annotated[
        bool, typer.Option(help="One genre and one mood, for DJ software.", rich_help_panel=WRITING)
    ] = False,
    tagger: TaggerOption = None,
    threshold: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, help="The least score.", show_default="each label's own", rich_help_panel=LABELS
        ),
    ] = None,
    max_genres: Annotated[
        int, typer.Option(min=1, help="At most this many genres.", rich_help_panel=LABELS)
    ] = 2,
    max_tags: Annotated[
        int | None, typer.Option(min=0, help="At most this many other labels.", rich_help_panel=LABELS)
    ] = None,
    rename: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="Use your own word for a label.", rich_help_panel=LABELS),
    ] = None,
    block: Annotated[
        list[str] | None, typer.Option(metavar="LABEL", help="Never give this label.", rich_help_panel=LABELS)
    ] = None,
    albums: Annotated[
        bool, typer.Option(help="Let an album's tracks support each other's genre.", rich_help_panel=LABELS)
    ] = True,
    whole: Annotated[bool, typer.Option(help="Listen to all of each track.", rich_help_panel=LABELS)] = False,
    skip: Annotated[
        list[str] | None,
        typer.Option(metavar="FOLDER", help="Leave out folders of this name, path or pattern."),
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show each track's labels over time.")] = False,
    report: Report = None,
    format: FormatOption = Format.TABLE,
    jobs: Jobs = None,
    cluster: Cluster = None,
) -> None:
    """Listen to music and label it. Without --write-tags, only show what would change."""
    # The workers fill the cores. This process does only tiny sums, for which BLAS threads would just spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from audiotag.cli import config, tag_output
    from audiotag.cli.report.tag import TagReport
    from audiotag.learning.tagger import load_tagger
    from audiotag.tagging.run import tag

    source = context.get_parameter_source("format")
    if explain and format is not Format.TABLE and source and source.name == "COMMANDLINE":
        raise UsageError("--explain draws in the terminal, so it does not go with --format")
    page = TagReport(report) if report else None
    model = load_tagger(tagger)
    names = dict(map(_renaming, config.added_to_configured(context, "rename", rename)))
    counts: collections.Counter[Outcome] = collections.Counter()
    run_id, n_without_genre = None, 0
    with contextlib.ExitStack() as stack:
        results = tag(
            paths,
            write_tags=write_tags,
            tagger=model,
            existing=existing.value,
            fields=fields.lower().replace(",", " ").split(),
            single_value=single_value,
            threshold=threshold,
            max_genres=max_genres,
            max_tags=max_tags,
            rename=names,
            block=config.added_to_configured(context, "block", block),
            skip_folders=config.added_to_configured(context, "skip", skip),
            album_agreement=albums,
            whole=whole,
            jobs=jobs,
            cluster=cluster,
            progress=stack.enter_context(output.progress()),
        )
        stack.callback(results.close)
        show = stack.enter_context(
            tag_output.explaining(model, names) if explain else tag_output.printing(format)
        )
        try:
            for result in results:
                counts[result.outcome] += 1
                run_id = result.run or run_id
                n_without_genre += result.status == "ok" and bool(result.tags) and not result.genres
                show(result)
                if page:
                    page.add(result)
        except KeyboardInterrupt:
            stack.close()
            undo = f" `audiotag undo {run_id}` takes back what was written." if run_id else ""
            output.message(f"Interrupted. The same command resumes from here.{undo}")
            raise
    if not counts:
        log.warning(f"no audio files in {', '.join(paths)}")
        return
    log.info(f"{tag_output.summary(counts, write_tags)} (tagger: {model.name})")
    if n_without_genre and any(label.kind == "genre" for label in model.labels):
        log.info(f"{output.counted(n_without_genre, 'file')} got tags but no genre, since none was clear.")
    if run_id:
        log.info(f"To take it back: audiotag undo {run_id}")
    elif counts["to write"]:
        log.info("Nothing was written. Add --write-tags to make these changes.")
    if page:
        page.write(tag_output.summary(counts, write_tags), model.name)
    if counts["failed"]:
        raise typer.Exit(1)


def _renaming(text: str) -> tuple[str, str]:
    old, equals, new = text.partition("=")
    if not equals:
        raise UsageError(f"--rename takes OLD=NEW, not {text!r}")
    return old, new
