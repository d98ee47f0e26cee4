"""What `train`, `evaluate` and `taggers` share: their options, and how a score is spelled."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from audiotag.cli.output import counted
from audiotag.errors import UsageError

if TYPE_CHECKING:
    from audiotag.learning.evaluation import Evaluation

DatasetOption = Annotated[
    str, typer.Option("--dataset", metavar="SPEC", help="NAME or NAME:key=value,... See `audiotag plugins`.")
]
Data = Annotated[Path | None, typer.Option("--data", metavar="PATH", help="The dataset's folder or table.")]
Summaries = Annotated[
    list[str] | None,
    typer.Option(
        "--summary",
        metavar="STATS",
        help="Means (m), variances (v), covariances (c) and correlations (r), as in m32,r32.",
    ),
]
SegmentOption = Annotated[
    str | None,
    typer.Option("--segment", metavar="SECONDS|track", help="The stretch that one summary covers."),
]
Seed = Annotated[int, typer.Option("--seed", min=0, help="Decides the folds and the order of training.")]

TITLES = {"roc_auc": "ROC-AUC", "pr_auc": "PR-AUC", "cross_entropy": "Cross-entropy"}


def parse_segment(text: str | None) -> float | Literal["track"] | None:
    if text is None:
        return None
    try:
        return "track" if text.lower() == "track" else float(text.removesuffix("s"))
    except ValueError:
        raise UsageError(f"--segment must be a number of seconds or 'track', not {text!r}") from None


def title(name: str) -> str:
    return TITLES.get(name, name.replace("_", " ").capitalize())


def spell(name: str, value: float | str | None) -> str:
    """Shares as percentages; areas under curves and cross-entropy as they are."""
    if isinstance(value, str) or name == "tracks":
        return str(value)
    if value is None or math.isnan(value):
        return "-"
    return f"{value:.3f}" if name in TITLES else f"{value:.1%}"


def with_spread(scores: Mapping[str, float]) -> dict[str, str]:
    """Each score's title -> its value and, if known, its deviation over the folds."""
    return {
        title(name): spell(name, value)
        + (f" ± {spell(name, scores[std])}" if (std := f"{name}_std") in scores else "")
        for name, value in scores.items()
        if not name.endswith("_std")
    }


def in_a_line(scores: Mapping[str, float]) -> str:
    return ", ".join(
        f"{name if name.isupper() else name.lower()} {text}" for name, text in with_spread(scores).items()
    )


def describe(result: Evaluation) -> str:
    """What was scored, and on what."""
    tested = counted(sum(len(fold.targets) for fold in result.folds), "test track")
    folds = f" in {len(result.folds)} folds" if len(result.folds) > 1 else ""
    return f"{result.dataset}, split {result.split} ({tested}{folds}): {result.subject}"
