"""Writing tables that are safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from bss.tables.layout import is_number


def as_text(cell: str) -> str:
    """Mark a user's text with an apostrophe if a spreadsheet would take it for a formula."""
    formula = cell.startswith(("=", "+", "-", "@", "\t", "\r")) and not is_number(cell)
    return "'" + cell if formula and len(cell) > 1 else cell


def write(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], separator: str = ","
) -> None:
    """Write a header and rows. Floats get nine figures, and text stays text."""

    def cell(value: object) -> str:
        return f"{value:.9g}" if isinstance(value, float) else as_text(str(value))

    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        writer.writerow(map(cell, header))
        writer.writerows(map(cell, row) for row in rows)
