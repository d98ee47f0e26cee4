"""`audiotag evaluate`."""

from typing import TYPE_CHECKING, Annotated

import typer

from audiotag.cli import output, scores
from audiotag.cli.common import Cluster, Features, Format, FormatOption, Jobs, Models, Report, TaggerOption
from audiotag.cli.scores import Data, DatasetOption, Seed, SegmentOption, Summaries
from audiotag.errors import UsageError

if TYPE_CHECKING:
    from audiotag.learning.evaluation import Evaluation

MAX_CONFUSION_LABELS = 25


def command(
    dataset: DatasetOption,
    data: Data = None,
    features: Features = None,
    summaries: Summaries = None,
    segment: SegmentOption = None,
    models: Models = None,
    tagger: TaggerOption = None,
    split: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="10fold, artist, or the dataset's own: filtered, paper, standard.",
            show_default="the dataset's usual one",
        ),
    ] = None,
    seed: Seed = 0,
    report: Report = None,
    format: FormatOption = Format.TABLE,
    jobs: Jobs = None,
    cluster: Cluster = None,
) -> None:
    """Score a recipe, or a tagger, on tracks that it did not learn from."""
    from audiotag.cli.report import page
    from audiotag.learning.evaluation import evaluate
    from audiotag.learning.examples import load_corpus

    if report:
        page.check_destination(report)
    with output.progress() as progress:
        corpus = load_corpus(dataset, data, progress)
    if corpus.kind == "samples":
        if tagger or split or segment or report:
            raise UsageError("a dataset of samples takes no --tagger, --split, --segment or --report")
        from audiotag import options
        from audiotag.cli import match_scores
        from audiotag.matching import evaluate_matching

        with output.progress() as progress:
            matched = evaluate_matching(
                corpus,
                dataset=options.split(dataset)[0],
                features=features or (),
                models=models or (),
                summary=summaries,
                seed=seed,
                jobs=jobs,
                cluster=cluster,
                progress=progress,
            )
        match_scores.show(matched, format)
        return
    with output.progress() as progress:
        result = evaluate(
            dataset,
            features=features or (),
            models=models or (),
            summary=summaries,
            segment=scores.parse_segment(segment),
            tagger=tagger,
            split=split,
            seed=seed,
            jobs=jobs,
            cluster=cluster,
            progress=progress,
            corpus=corpus,
        )
    _show(result, format)
    if report:
        from audiotag.cli.report.evaluate import write_report

        write_report(report, result)
    if result.failed:
        output.error(f"{output.counted(len(result.failed), 'file')} failed; the scores are for the rest")
        raise typer.Exit(1)


def _show(result: Evaluation, format: Format) -> None:
    if format is Format.JSON:
        output.print_records(result.to_json(), format)
        return
    if format is Format.CSV:
        records = [
            {k: v for k, v in record.items() if not isinstance(v, list)} for record in result.to_json()
        ]
        columns = dict.fromkeys(["fold", "label", *(key for record in records[::-1] for key in record)])
        output.print_records([columns | record for record in records], format)
        return
    records, pooled = result.label_records(), result.pooled
    rows = [[scores.spell(*cell) for cell in record.items()] for record in records]
    output.print_table(list(map(scores.title, records[0])), rows, right=range(1, len(records[0])))
    if pooled.kind == "label" and len(result.labels) <= MAX_CONFUSION_LABELS:
        numbers = range(1, len(result.labels) + 1)
        counts = zip(numbers, result.labels, pooled.confusion(), strict=True)
        print()
        output.print_table(
            ["True, and taken for:", *map(str, numbers)],
            [[f"{number:>2} {label}", *(count or "." for count in row)] for number, label, row in counts],
            right=numbers,
        )
    print()
    print(output.printable(scores.describe(result)))
    for name, text in scores.with_spread(result.scores).items():
        print(f"  {name:<14} {text}")
