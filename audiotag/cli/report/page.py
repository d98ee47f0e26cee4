"""Builds one self-contained HTML page. A plain `str` is always text; only `Html` is markup."""

import html
from collections.abc import Iterable, Sequence
from pathlib import Path

from audiotag import __version__, files
from audiotag.cli.output import printable
from audiotag.errors import log

POLICY = "default-src 'none'; style-src 'unsafe-inline'; media-src data:; img-src data:"
STYLE = """
:root { color-scheme: light dark; --accent: #2f7fd1; --muted: #8a8f98; --line: #8884 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.2rem } footer, .muted { color: var(--muted) } footer { margin-top: 3rem }
table { border-collapse: collapse } .scroll { overflow-x: auto }
th, td { padding: .25rem .7rem; text-align: left; border-bottom: 1px solid var(--line) }
td { overflow-wrap: break-word; max-width: 36rem } svg { max-width: 100% } svg text { fill: currentColor }
.bar { height: .9rem; min-width: 2px; border-radius: 2px; background: var(--accent) }
"""


class Html(str):
    """Markup that is safe to put in a page as it is."""


def _markup(content: object) -> str:
    return content if isinstance(content, Html) else html.escape(printable(content))


def element(name: str, /, *children: object, **attributes: object) -> Html:
    """`element("p", "text", class_="muted", aria_label="x")`. Works for SVG too."""
    pairs = "".join(f' {k.rstrip("_").replace("_", "-")}="{_markup(v)}"' for k, v in attributes.items())
    return Html(f"<{name}{pairs}>{''.join(map(_markup, children))}</{name}>")


def table(columns: Sequence[object], rows: Iterable[Sequence[object]]) -> Html:
    head = element("tr", *(element("th", column) for column in columns))
    body = (element("tr", *(element("td", cell) for cell in row)) for row in rows)
    return element("div", element("table", element("thead", head), element("tbody", *body)), class_="scroll")


def check_destination(path: Path) -> None:
    files.check_destination(path, "report", (".html", ".htm"))


def write_page(path: Path, title: str, *body: object, style: str = "") -> None:
    """The page runs no script and fetches nothing; audio and images must be `data:` addresses."""
    head = Html(
        f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        f'<meta name="viewport" content="width=device-width"><style>{STYLE}{style}</style>'
    )
    page = element(
        "html",
        element("head", head, element("title", title)),
        element("body", element("h1", title), *body, element("footer", f"audiotag {__version__}")),
        lang="en",
    )
    with files.replacing(path) as file:
        file.write(f"<!doctype html>\n{page}\n".encode())
    log.info(f"Report: {path}")
