"""Rows that all look alike, parsed at once by Arrow, which rounds as exactly as `float` does."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain

import numpy as np

from bss.arrays import Array
from bss.tables.layout import Layout, split
from bss.tables.lines import Lines

Columns = tuple[Array, list[list[str]]]  # numbers as rows x columns; text column by column


def parse(rows: Lines, layout: Layout, numeric: Sequence[int], text: Sequence[int]) -> Columns:
    """Return the columns, or raise ValueError if any row needs a closer look."""
    data = rows.joined()
    if layout.separator == " ":
        with suppress(ValueError):
            return _parse(data, rows, layout, numeric, text)
        data = "\n".join(" ".join(row.split()) for row in rows).encode()
        if text and b'"' in data:
            raise ValueError("spaces within quotes were lost")
    return _parse(data, rows, layout, numeric, text)


def _parse(
    data: bytes | memoryview,
    rows: Lines,
    layout: Layout,
    numeric: Sequence[int],
    text: Sequence[int],
) -> Columns:
    import pyarrow as pa  # only here, so that commands on other files do not wait for it
    from pyarrow import csv

    # Rows may end before a last column that is seldom filled, such as one of events.
    width = min(len(split(rows[0], layout.separator)), len(layout.numeric))
    if max(numeric, default=0) >= width:
        raise ValueError("the first row is short")
    types = {str(k): pa.float64() for k in numeric}
    types |= {str(k): pa.string() for k in text if k < width}
    table = csv.read_csv(
        pa.py_buffer(data),
        csv.ReadOptions(
            use_threads=pa.cpu_count() > 1, column_names=[str(k) for k in range(width)]
        ),
        csv.ParseOptions(delimiter=layout.separator),
        csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            decimal_point=layout.decimal,
            null_values=[],
        ),
    )
    if len(table) != len(rows):
        raise ValueError("an unmatched quote joined rows")
    values = np.empty((len(rows), len(numeric)), order="F")
    for column, k in zip(values.T, numeric, strict=True):
        np.concatenate([np.from_dlpack(chunk) for chunk in table[str(k)].chunks], out=column)
    cells = [table[str(k)].to_pylist() if k < width else [""] * len(rows) for k in text]
    if not np.isfinite(values).all() or re.search('["\r\n]', "".join(chain(*cells))):
        raise ValueError("a number is not finite, a quote follows a space, or a cell has a break")
    return values, [list(map(str.strip, column)) for column in cells]
