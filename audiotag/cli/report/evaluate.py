"""The page that `evaluate --report` writes: scores, the confusion matrix, and each label's curves."""

from pathlib import Path

import numpy as np

from audiotag.cli import scores
from audiotag.cli.report.page import Html, element, table, write_page
from audiotag.learning.evaluation import Evaluation
from audiotag.learning.metrics import Curve
from audiotag.plugin import FloatArray, IntArray

SIDE = 100
"""Of a plot, in its own units. Points are rounded to half of one, which keeps a page of 188 tags small."""
STYLE = """
.matrix td { text-align: right; min-width: 1.1rem } .matrix td:first-child { text-align: left }
.matrix td:not(:first-child) { padding: 0 } .matrix td div { padding: .25rem .6rem }
.matrix th { vertical-align: bottom; padding: .4rem } .matrix th span { writing-mode: sideways-lr }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(20rem, 1fr)); gap: 1.2rem 2rem }
figure { margin: 0 } figcaption { font-weight: 600; overflow-wrap: anywhere } figure svg { width: 50% }
svg text { font-size: 8px } svg rect, svg line, polyline { fill: none; stroke: var(--line) }
svg line { stroke: var(--muted); stroke-dasharray: 2 2; stroke-width: .6 }
polyline { stroke: var(--accent); stroke-width: 1.5; stroke-linejoin: round }
"""


def write_report(path: Path, result: Evaluation) -> None:
    pooled, records = result.pooled, result.label_records()
    overall = scores.with_spread(result.scores)
    spread = " ± is the standard deviation over the folds." if len(result.folds) > 1 else ""
    body = [
        element("p", scores.describe(result)),
        table(list(overall), [list(overall.values())]),
        element(
            "p",
            "Answered is the share of tracks on which a label reached its threshold, and precision the share "
            f"of those labels that were right.{spread}",
            class_="muted",
        ),
    ]
    if pooled.kind == "label":
        body += [
            element("h2", "Confusion matrix"),
            element("p", "Each row is a true label, and each column the likeliest one.", class_="muted"),
            _matrix(list(result.labels), pooled.confusion()),
        ]
    figures = (
        element("figure", element("figcaption", label), *_plots(label, curve))
        for label, curve in zip(result.labels, pooled.curves(), strict=True)
        if curve.hits[-1] and curve.false_alarms[-1]
    )
    body += [
        element("h2", "Labels"),
        table(list(map(scores.title, records[0])), ([scores.spell(*c) for c in r.items()] for r in records)),
        element("h2", "Curves"),
        element("p", "The dashed line is chance. Both axes run from 0 to 1.", class_="muted"),
        element("div", *figures, class_="plots"),
    ]
    write_page(path, f"Evaluation on {result.dataset}", *body, style=STYLE)


def _matrix(labels: list[str], counts: IntArray) -> Html:
    def cell(true: str, taken: str, count: int, total: int) -> Html | str:
        strength = 0.75 * (count / max(total, 1)) ** 0.6
        shade = f"background: color-mix(in srgb, var(--accent) {strength:.0%}, transparent)"
        return element("div", count, style=shade, title=f"{true} taken for {taken}") if count else ""

    rows = (
        [true, *(cell(true, taken, count, row.sum()) for taken, count in zip(labels, row, strict=True))]
        for true, row in zip(labels, counts, strict=True)
    )
    return element("div", table(["", *(element("span", label) for label in labels)], rows), class_="matrix")


def _plots(label: str, curve: Curve) -> tuple[Html, Html]:
    recall, base_rate = curve.hits / curve.hits[-1], curve.precision[-1]
    false_alarms = curve.false_alarms / curve.false_alarms[-1]
    steps = np.repeat(recall, 2)[1:-1], np.repeat(curve.precision, 2)
    return (
        _plot(label, f"ROC {curve.roc_auc:.3f}", ("False alarms", "Recall"), (false_alarms, recall), (0, 1)),
        _plot(label, f"PR {curve.pr_auc:.3f}", ("Recall", "Precision"), steps, (base_rate, base_rate)),
    )


def _plot(
    label: str,
    title: str,
    axes: tuple[str, str],
    line: tuple[FloatArray, FloatArray],
    chance: tuple[float, float],
) -> Html:
    points = np.round(np.column_stack([line[0], 1 - line[1]]) * SIDE * 2) / 2
    points = points[np.r_[True, np.diff(points, axis=0).any(axis=1)]]
    left, right = (f"{SIDE * (1 - height):.1f}" for height in chance)
    return element(
        "svg",
        element("rect", width=SIDE, height=SIDE),
        element("line", x1=0, y1=left, x2=SIDE, y2=right),
        element("polyline", points=" ".join(f"{x:g},{y:g}" for x, y in points)),
        element("text", title, x=0, y=-4),
        element("text", axes[0], x=SIDE / 2, y=SIDE + 10, text_anchor="middle"),
        element("text", axes[1], transform=f"translate(-4 {SIDE / 2}) rotate(-90)", text_anchor="middle"),
        viewBox=f"-14 -14 {SIDE + 18} {SIDE + 28}",
        role="img",
        aria_label=f"{label}: {title}",
    )
