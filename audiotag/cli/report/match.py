"""The page for `match --report`: each query's timeline, with clips to play."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path

from audiotag.cli.match_output import describe_excerpt, describe_passes, headline
from audiotag.cli.output import clock
from audiotag.cli.report.page import Html, element, table, write_page
from audiotag.errors import FileError
from audiotag.matching import clips
from audiotag.matching.results import Result
from audiotag.retrieval import Placement

CLIP_RATE_HZ = 22_050
LONGEST_CLIP_S = 12.0
MOST_PAIRS = 200
"""Keeps the page under about 50 MB."""
PLAYERS = (("Query", 0), ("Original, shifted to fit", 1), ("Both: left and right", slice(None)))
TICK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600)
STYLE = """
h2, h3 { overflow-wrap: anywhere } h3 { margin-bottom: .2rem } p { margin: .3rem 0 }
.players { display: flex; flex-wrap: wrap; gap: .3rem 1.2rem; margin-bottom: 1.2rem } figure { margin: 0 }
.timeline { width: 100%; height: 44px; overflow: visible; font-size: 12px }
.timeline rect { fill: var(--accent) } .timeline rect.odd { opacity: .55 }
.timeline rect.track { fill: var(--line) }
"""


def write_report(path: Path, results: Sequence[Result], *, decides: bool) -> None:
    """`decides` is false for a "sounds like" search, which has no timeline."""
    allowance = iter(range(MOST_PAIRS))
    body: list[Html] = []
    for result in results:
        body.append(element("h2", result.query))
        if result.problem:
            body.append(element("p", f"{result.status}: {result.problem.reason}", class_="muted"))
        elif decides:
            body += _findings(result, allowance)
        else:
            body.append(
                table(["Similarity", "Sounds like"], [(f"{m.score:.3f}", m.original) for m in result.matches])
            )
    write_page(path, "Samples" if decides else "Sounds like", *body, style=STYLE)


def _findings(result: Result, allowance: Iterator[int]) -> Iterator[Html]:
    yield element("p", headline(result), class_="muted")
    for match in result.found:
        yield element("h3", match.original, " ", element("span", f"score {match.score:.0f}", class_="muted"))
        for placement in match.placements:
            passes = describe_passes(placement, most=len(placement.query_starts_s))
            yield element("p", f"{describe_excerpt(placement)}; {passes}")
            yield _timeline(placement, result.duration_s)
            if next(allowance, None) is None:
                yield element(
                    "p", f"A page holds {MOST_PAIRS} pairs of clips; --export writes all.", class_="muted"
                )
            else:
                yield _players(result.query, match.original, placement)


def _timeline(placement: Placement, duration_s: float) -> Html:
    def percent(time_s: float) -> str:
        return f"{100 * time_s / duration_s:.2f}%"

    passes = [
        element(
            "rect",
            element("title", clock(start_s)),
            x=percent(start_s),
            width=percent(min(placement.query_length_s, duration_s - start_s)),
            height=22,
            class_="odd" if number % 2 else "even",
        )
        for number, start_s in enumerate(placement.query_starts_s)
    ]
    step_s = next((step for step in TICK_STEPS_S if duration_s / step <= 8), TICK_STEPS_S[-1])
    ticks = [
        element("text", clock(t, 0), x=percent(t), y=38) for t in range(0, int(0.94 * duration_s) + 1, step_s)
    ]
    track = element("rect", width="100%", height=22, class_="track")
    return element(
        "svg", track, *passes, *ticks, class_="timeline", role="img", aria_label=describe_passes(placement)
    )


def _players(query: str, original: str, placement: Placement) -> Html:
    try:
        both = clips.pair(query, original, placement, CLIP_RATE_HZ, LONGEST_CLIP_S)
    except FileError as error:
        return element("p", f"No clips: {error}", class_="muted")
    figures = []
    for caption, channels in PLAYERS:
        data = base64.b64encode(clips.encode(both[:, channels], CLIP_RATE_HZ, "MP3")).decode()
        audio = element("audio", controls="", preload="metadata", src=Html(f"data:audio/mpeg;base64,{data}"))
        figures.append(element("figure", element("figcaption", caption, class_="muted"), audio))
    return element("div", *figures, class_="players")
