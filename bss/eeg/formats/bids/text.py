"""BIDS's tables and JSON files. Cells stay text, so that they are written back as they came."""

import codecs
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bss.eeg.formats.source import decoded
from bss.errors import InputError

MISSING = "n/a"
Row = dict[str, str]


@dataclass(frozen=True)
class Tsv:
    columns: list[str]
    rows: list[Row]

    @classmethod
    def read(cls, path: Path, *required: str) -> "Tsv":
        lines = (line.rstrip().split("\t") for line in _text(path).split("\n") if line.strip())
        columns, *rows = [[cell.strip() for cell in line] for line in lines] or [list(required)]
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
        return "".join("\t".join(cells) + "\n" for cells in lines).encode()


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
    return decoded(path.read_bytes().removeprefix(codecs.BOM_UTF8))
