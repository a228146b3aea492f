"""The one reader of text tables."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from bss.arrays import Array
from bss.errors import InputError
from bss.tables.layout import COMMENT_MARKS, SEPARATORS, Layout, number, split

MAX_BYTES = 2 << 30  # the text is held in memory
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True, eq=False)
class Table:
    """A table's rows as text, from which columns are taken as numbers or as they stand."""

    path: Path
    layout: Layout
    preamble: list[str]  # every line above the first row, header included
    header: list[str] | None
    rows: list[str]
    line_numbers: list[int]

    @property
    def names(self) -> list[str]:
        """The header's names, or "column 1" and so on."""
        return self.header or [f"column {k + 1}" for k in range(len(self.layout.numeric))]

    def cells(self, row: int) -> list[str]:
        """Return one row's cells, one for each column."""
        cells, width = split(self.rows[row], self.layout.separator), len(self.layout.numeric)
        if any(cells[width:]):
            raise InputError(
                f"{self.path}, row {self.line_numbers[row]}: there are {len(cells)} cells, but "
                f"other rows have {width}. Look for a stray separator there."
            )
        return (cells + [""] * width)[:width]

    def only(self, rows: Sequence[int]) -> "Table":
        """Return the table with just these rows."""
        numbers = [self.line_numbers[row] for row in rows]
        return replace(self, rows=[self.rows[row] for row in rows], line_numbers=numbers)

    def text(self, columns: Sequence[int]) -> list[list[str]]:
        """Return the given columns' cells, column by column."""
        rows = [self.cells(row) for row in range(len(self.rows))] if columns else []
        return [[row[column] for row in rows] for column in columns]

    def numbers(self, columns: Sequence[int]) -> Array:
        """Return the given columns as rows x columns, or name the first cell that is no number."""
        if self.layout.decimal == ",":
            self._refuse_thousands(columns)
        with suppress(ValueError):
            if np.isfinite(values := self._read_at_once(columns)).all():
                return values
        rows = (self._read_row(row, columns) for row in range(len(self.rows)))
        return np.array(list(rows)).reshape(len(self.rows), len(columns))

    def _read_at_once(self, columns: Sequence[int]) -> Array:
        """Read regular rows at C speed; raise ValueError for any others."""
        separator, width = self.layout.separator, len(self.layout.numeric)
        rows = self.rows
        if self.layout.decimal == ",":
            if separator == ",":
                raise ValueError("the numbers are quoted")
            rows = [row.replace(".", "?").replace(",", ".") for row in rows]
        ignored: dict[int | str, Any] = dict.fromkeys(set(range(width)) - set(columns), len)
        values = np.loadtxt(rows, delimiter=None if separator == " " else separator, comments=None,
                            quotechar='"', converters=ignored or None, ndmin=2)  # fmt: skip
        if values.shape != (len(rows), width):
            raise ValueError("an unmatched quote joined rows")
        return values[:, list(columns)]

    def _read_row(self, row: int, columns: Sequence[int]) -> list[float]:
        cells, other_mark = self.cells(row), ".,".replace(self.layout.decimal, "")
        values = []
        for column in columns:
            if not (cell := cells[column]):
                self._refuse(row, column, "the cell is empty. Fill it in or delete the row")
            values.append(np.nan if other_mark in cell else number(cell))
            if not np.isfinite(values[-1]):
                self._refuse(
                    row,
                    column,
                    f"{cell[:40]!r} is not a finite number with {self.layout.decimal!r} as its "
                    "decimal mark. Remove any unit or thousands separator, or delete the row",
                )
        return values

    def _refuse_thousands(self, columns: Sequence[int]) -> None:
        """Among whole numbers, "1,234" may as well be a thousand and more."""
        rows = [self.cells(row) for row in range(min(len(self.rows), 200))]
        cells = [
            (cells[column], row, column) for row, cells in enumerate(rows) for column in columns
        ]
        marked = [found for found in cells if "," in found[0]]
        if 0 < len(marked) < len(cells) and all(GROUPED.fullmatch(cell) for cell, _, _ in marked):
            cell, row, column = marked[0]
            problem = f"the comma in {cell!r} may mark decimals or thousands. Save plain numbers"
            self._refuse(row, column, problem)

    def _refuse(self, row: int, column: int, problem: str) -> NoReturn:
        name = f" ({self.header[column]})" if self.header and self.header[column] else ""
        where = f"row {self.line_numbers[row]}, column {column + 1}{name}"
        raise InputError(f"{self.path}, {where}: {problem}.")


def read(path: str | PathLike[str], header_has: Sequence[str] = ()) -> Table:
    """Read a table, whatever its separator, decimal mark, title, comments and blank rows.

    A table of text has no numbers to go by. It is found by names that its header has instead.
    """
    path = Path(path)
    lines = _lines(path)
    kept = [k for k, line in enumerate(lines) if line.strip(' \t,;|"') and not _is_comment(line)]
    if not kept:
        raise InputError(f"{path} is empty, or holds only comments. Check that it was saved whole.")
    try:
        if header_has:
            return _under_header(path, lines, kept, header_has)
        body = kept[len(kept) // 2 :]
        layout = Layout.of([lines[k] for k in body[:: 1 + len(body) // 50]])
        header_at, start = layout.find_body([lines[k] for k in kept[:200]])
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}. Save it as CSV.") from None
    if not any(layout.numeric) or start >= len(kept):
        raise InputError(f"{path} holds no column of numbers. Save the recording as CSV.")

    above = lines[: kept[start]]
    header = None if header_at is None else split(lines[kept[header_at]], layout.separator)
    if header is None and above:  # numpy.savetxt writes the header as a comment
        cells = split(above[-1].lstrip("#%/ "), layout.separator)
        header = (
            cells if len(cells) == len(layout.numeric) and layout.can_be_header(cells) else None
        )
    if header is None and start:
        _refuse_split_numbers(path, lines[kept[start - 1]], lines[kept[start]], layout)
    if header is not None:
        header = _fit_header(path, header, layout, split(lines[kept[start]], layout.separator))
        # Rows may end before a last column that is seldom filled, such as one of events.
        layout = replace(layout, numeric=(layout.numeric + [False] * 2)[: len(header)])
    rows = kept[start:]
    return Table(path, layout, above, header, [lines[k] for k in rows], [k + 1 for k in rows])


def _under_header(path: Path, lines: list[str], kept: list[int], names: Sequence[str]) -> Table:
    for position, k in enumerate(kept[:200]):
        for separator in SEPARATORS:
            header = split(lines[k], separator)
            if set(names) <= {name.lower() for name in header}:
                layout = Layout(separator, ".", [False] * len(header))
                rows = _whole_rows(lines, kept[position + 1 :], separator)
                return Table(path, layout, lines[: k + 1], header, [*rows.values()], [*rows])
    raise InputError(f"{path} has no header with the columns {' and '.join(names)}. Restore it.")


def _whole_rows(lines: list[str], starts: list[int], separator: str) -> dict[int, str]:
    """Return the rows by line number. A quoted cell may run over several lines."""
    rows, end = {}, 0
    for start in starts:
        if start >= end:
            reader = csv.reader((lines[k] for k in range(start, len(lines))), delimiter=separator)
            next(reader)
            end = start + reader.line_num
            rows[start + 1] = " ".join(lines[start:end])
    return rows


def _lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(
                f"{path} is over {MAX_BYTES >> 30} GB of text. Save it as NPY instead."
            )
        return path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is neither a recording in a known format nor UTF-8 text. If it is a table, "
            'save it as "CSV UTF-8".'
        ) from None


def _is_comment(line: str) -> bool:
    # A spreadsheet's error value, such as #N/A, is a bad cell and no comment.
    line = line.lstrip(' \t"')
    return line.startswith(COMMENT_MARKS) and not re.match(r"#(N/A|[A-Z/0]+[!?])", line)


def _refuse_split_numbers(path: Path, above: str, row: str, layout: Layout) -> None:
    """Decimal commas between commas give twice as many whole numbers as the header has names."""
    names = [name for name in split(above, ",") if name]
    if layout.separator == "," and "." not in row and 1 < len(names) < len(layout.numeric):
        _fit_header(path, names, layout, [""])


def _fit_header(path: Path, names: list[str], layout: Layout, row: list[str]) -> list[str]:
    width = len(layout.numeric)
    if len(names) == width - 1 and row[-1]:  # R leaves the column of row names unnamed
        names = ["", *names]
    longer = any(names[width:])
    if any(layout.numeric[len(names) :]) or (longer and layout.separator == " "):
        if layout.separator == " ":  # names with spaces in them, or a title
            return [f"column {k + 1}" for k in range(width)]
        raise InputError(
            f"{path}: the header has {len(names)} names, but the rows have {width} cells. If the "
            "numbers have decimal commas, save the table with semicolons or tabs between cells."
        )
    return names if longer else (names + [""] * width)[:width]
