"""Reads the text tables that people keep labels in, as they really save them.

Any of `, ; tab |` may separate cells. Letter case and padding in the header, title rows above it, empty rows
and the kind of line end make no difference. Text is UTF-8; a cell that is not gets an error when it is used.
"""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from audiotag.errors import FileError, describe

DELIMITERS = ",;\t|"
MAX_BYTES = 256 << 20
MAX_TITLE_LINES = 50
SAVE_AS_UTF8 = "save it as CSV in UTF-8"


@dataclass(frozen=True, slots=True)
class Row:
    """One line of a table. `row["artist"]` is that cell, or "" if the table or the line lacks it."""

    path: Path
    line: int
    cells: Sequence[str]
    positions: Mapping[str, int]
    delimiter: str

    def __getitem__(self, column: str) -> str:
        position = self.positions.get(column, len(self.cells))
        text = self.cells[position] if position < len(self.cells) else ""
        if "\ufffd" in text:
            raise self.error(f"{text!r} is not UTF-8 text", SAVE_AS_UTF8)
        return text

    def number(self, column: str) -> float:
        """The cell as a finite number, with a decimal point or comma.

        `1,234` is ambiguous and refused. So is `1.234` between semicolons, which go with decimal commas.
        """
        text = self[column]
        grouped = re.fullmatch(r"[+-]?[1-9]\d{0,2}([,.])\d{3}", text)
        if grouped and (grouped[1] == "," or self.delimiter == ";"):
            raise self.error(f"{column} {text!r} is ambiguous", "drop the thousands separator, or add a 0")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} must be a number, not {text!r}")
        return value

    def error(self, cause: str, remedy: str = "") -> FileError:
        """An error that names this file and line, for the caller to raise."""
        return FileError(self.path, f"line {self.line}: {cause}", remedy)


@dataclass(frozen=True)
class Table:
    """The rows below a header. Column names are in lower case, with `_` for spaces and hyphens."""

    columns: Sequence[str]
    rows: Sequence[Row]
    header: Sequence[str]
    """The columns as the file spells them."""


def read_text(path: Path) -> str:
    """A text file with `\\n` line ends, and U+FFFD for each byte that is not UTF-8."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise FileError(path, f"it is larger than the limit of {MAX_BYTES >> 20} MB for a table")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise FileError(path, describe(error)) from error
    if "\0" in text:
        raise FileError(path, "it is not UTF-8 text", SAVE_AS_UTF8)
    return text


def _records(path: Path, text: str, delimiter: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
    """The line number and trimmed cells of each row that is not empty, without its trailing empty cells."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = first_line
    try:
        for record in reader:
            cells = list(map(str.strip, record))
            while cells and not cells[-1]:
                cells.pop()
            if any(delimiter in part for cell in record if "\n" in cell for part in cell.split("\n")[1:]):
                raise csv.Error("a quotation mark is not closed on its line")
            if cells:
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise FileError(path, f"line {line}: {error}") from error


def column_name(cell: str, aliases: Mapping[str, str]) -> str:
    """A header cell, as `Table.columns` spells it."""
    name = re.sub(r"[\s-]+", "_", cell.strip().lower())
    return aliases.get(name, name)


def _find_header(
    path: Path, lines: Sequence[str], required: Sequence[str], aliases: Mapping[str, str], headerless: bool
) -> tuple[int, str, list[str]]:
    """-> the index of the first line of data, the delimiter, and the header's cells."""

    def cells(line: str, delimiter: str) -> list[str]:
        reader = csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True)
        return [cell.strip() for cell in next(reader)]

    trials = [(index, d, cells(line, d)) for index, line in enumerate(lines) for d in DELIMITERS]
    for index, delimiter, header in trials:
        if {column_name(cell, aliases) for cell in header} >= set(required):
            return index + 1, delimiter, header
    fitting = Counter(d for _, d, found in trials if sum(map(bool, found)) == len(required))
    if headerless and fitting:
        ((delimiter, _),) = fitting.most_common(1)
        start = next(index for index, d, found in trials if d == delimiter and any(found[1:]))
        return start, delimiter, list(required)
    raise FileError(path, f"no line names the columns {', '.join(required)}", "add a header line")


def read_table(
    path: Path, required: Sequence[str], aliases: Mapping[str, str] | None = None, *, headerless: bool = False
) -> Table:
    """The table whose header names every `required` column. `aliases` maps other names to ours.

    With `headerless`, a file without such a header is taken to hold the required columns, in their order.
    """
    aliases = aliases or {}
    lines = read_text(path).split("\n", MAX_TITLE_LINES)
    start, delimiter, header = _find_header(path, lines[:MAX_TITLE_LINES], required, aliases, headerless)
    columns = [column_name(cell, aliases) for cell in header]
    for column in {*required, *aliases.values()}:
        if columns.count(column) > 1:
            twins = " and ".join(repr(cell) for cell in header if column_name(cell, aliases) == column)
            raise FileError(path, f"the columns {twins} mean the same", "rename or remove all but one")
    positions = {column: position for position, column in enumerate(columns)}
    rows = []
    for line, cells in _records(path, "\n".join(lines[start:]), delimiter, start + 1):
        row = Row(path, line, cells, positions, delimiter)
        if len(cells) > len(columns):
            raise row.error(
                f"{len(cells)} cells under {len(columns)} columns",
                f"quote each cell that holds {delimiter!r}",
            )
        if cells != header[: len(cells)] or len(cells) < len(required):
            rows.append(row)
    return Table(columns, rows, header)
