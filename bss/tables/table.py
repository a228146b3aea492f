"""Taking columns from a table, and saying which cell is at fault if that fails."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite
from pathlib import Path
from typing import NoReturn

import numpy as np

from bss.arrays import Array
from bss.errors import InputError
from bss.tables import regular
from bss.tables.layout import Layout, number, split
from bss.tables.lines import Lines

GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True, eq=False)
class Table:
    """A table's rows as text, from which columns are taken as numbers or as they stand."""

    path: Path
    layout: Layout
    preamble: list[str]  # every line above the first row, header included
    header: list[str] | None
    rows: Lines
    line_numbers: Array

    @cached_property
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
        chosen = np.asarray(rows, dtype=np.intp)
        return replace(self, rows=self.rows.only(chosen), line_numbers=self.line_numbers[chosen])

    def text(self, columns: Sequence[int]) -> list[list[str]]:
        """Return the given columns' cells, column by column."""
        return self.take([], columns)[1]

    def numbers(self, columns: Sequence[int]) -> Array:
        """Return the given columns as rows x columns, or name the first cell that is no number."""
        return self.take(columns, [])[0]

    def take(self, numeric: Sequence[int], text: Sequence[int]) -> regular.Columns:
        """Return `numbers` of some columns and `text` of others, from one reading."""
        values = np.empty((len(self.rows), len(numeric)))
        if not (self.rows and (numeric or text)):
            return values, [[] for _ in text]
        if self.layout.decimal == "," and numeric:
            self._refuse_thousands(numeric)
        with suppress(ValueError):
            return regular.parse(self.rows, self.layout, numeric, text)
        words = []
        for row in range(len(self.rows)):
            cells = self.cells(row)
            values[row] = [self._number(cells[column], row, column) for column in numeric]
            words.append([cells[column] for column in text])
        return values, [list(column) for column in zip(*words, strict=True)]

    def _number(self, cell: str, row: int, column: int) -> float:
        if not cell:
            self._refuse(row, column, "the cell is empty. Fill it in or delete the row")
        other_mark = "," if self.layout.decimal == "." else "."
        if other_mark in cell or not isfinite(value := number(cell)):
            self._refuse(
                row,
                column,
                f"{cell[:40]!r} is not a finite number with {self.layout.decimal!r} as its "
                "decimal mark. Remove any unit or thousands separator, or delete the row",
            )
        return value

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
