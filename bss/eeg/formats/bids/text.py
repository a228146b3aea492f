"""BIDS's tables and JSON files. Cells stay text, so that they are written back as they came."""

import csv
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bss.errors import InputError
from bss.tables.files import open_text

MISSING = "n/a"
IN_LOWER_CASE = {"name", "type", "units", "status", "status_description", "x", "y", "z", "onset",
                 "duration", "trial_type", "value", "sample", "filename"}  # fmt: skip
Row = dict[str, str]


@dataclass(frozen=True)
class Tsv:
    columns: list[str]
    rows: list[Row]

    @classmethod
    def read(cls, path: Path, *required: str) -> "Tsv":
        """Read a table that has the `required` columns. An empty file has no rows."""
        lines = [line.rstrip() for line in re.split("[\r\n]", _text(path)) if line.strip()]
        # Quotation marks are text to MNE-BIDS, as in a study of reading. R quotes the header too.
        quoted = bool(lines) and lines[0].startswith('"')
        cells = csv.reader(lines, "excel-tab", quoting=csv.QUOTE_ALL if quoted else csv.QUOTE_NONE)
        try:
            header, *rows = [[cell.strip() for cell in row] for row in cells] or [list(required)]
        except csv.Error as error:
            raise InputError(f"{path} is no table ({error}). Mend it.") from None
        columns = [name.lower() if name.lower() in IN_LOWER_CASE else name for name in header]
        if lacking := [name for name in required if name not in columns]:
            raise InputError(
                f"{path} has no column {lacking[0]}, which BIDS requires. Its first line must name "
                "the columns, with tabs between."
            )
        if any(len(row) > len(columns) for row in rows):
            raise InputError(f"{path} has a row with more cells than there are columns. Mend it.")
        return cls(columns, [dict(zip(columns, row, strict=False)) for row in rows])

    def column(self, name: str) -> list[str]:
        return [row.get(name) or MISSING for row in self.rows]

    def with_rows(self, rows: list[Row]) -> "Tsv":
        """Return a table of these rows, with any further columns that they have."""
        return Tsv(list(dict.fromkeys([*self.columns, *(key for r in rows for key in r)])), rows)

    def encoded(self) -> bytes:
        lines = [self.columns, *zip(*map(self.column, self.columns), strict=True)]
        rows = ([cell.replace("\t", " ") for cell in cells] for cells in lines)
        return "".join("\t".join(cells) + "\n" for cells in rows).encode()


def merged(paths: Iterable[Path]) -> dict[str, Any]:
    """Read JSON files, each of which overrules those before it."""
    fields: dict[str, Any] = {}
    for path in paths:
        try:
            fields |= json.loads(_text(path))
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is no JSON object ({error}). Mend it.") from None
    return fields


def as_json(fields: dict[str, Any]) -> bytes:
    return (json.dumps(fields, indent=2) + "\n").encode()


def _text(path: Path) -> str:
    return open_text(path)[0].decode()
