"""A table as a recording: which columns are channels, and which only say when or what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from bss.arrays import Array
from bss.errors import InputError
from bss.tables.reader import read
from bss.tables.table import Table

INDEX_NAME = re.compile(
    r"(sample |row )?(time ?(stamps?)?|index|date ?(time)?)( ?[(\[].*| m?s)?", re.I
)
# A number that something keeps from being read, such as "1,234.5" or "12 mV". Dates are not.
SPOILT_NUMBER = re.compile(
    r"(?!\d\d?\.\d\d?\.\d{2,4}$)[-+(]?[$€£]?\d[\d.,' \xa0\u202f]*[^\d\s:/-]{0,3}"
)


@dataclass(frozen=True, eq=False)
class Signals:
    """A table's channels, and the columns that are carried over beside them.

    `X` is samples x channels, `channels` names its columns, and `carried` holds the name and the
    cells of each other column.
    """

    X: Array
    channels: list[str]
    carried: Sequence[tuple[str, list[str] | Array]]


def load(path: str | PathLike[str]) -> Signals:
    """Read a text table or an NPY file. Time, index and label columns are set aside."""
    path = Path(path)
    if path.suffix.lower() == ".npy":
        return _from_array(path)
    table = read(path)
    names, first = table.names, table.cells(len(table.rows) // 2)
    used = [k for k, numeric in enumerate(table.layout.numeric) if numeric or first[k]]
    candidates = [k for k in used if _may_be_channel(table, k, first[k])]
    named = [k for k, name in enumerate(table.header or []) if name]
    others = sorted({*used, *named} - {*candidates})
    X, text = table.take(candidates, others)
    carried = dict(zip(others, text, strict=True))
    if (rising := counts_upwards(X)).any():
        X, clocks = X[:, ~rising], list(compress(candidates, rising))
        carried.update(zip(clocks, table.text(clocks), strict=True))
    for k, cells in carried.items():
        if table.layout.numeric[k] and table.layout.decimal == ",":
            carried[k] = [cell.replace(",", ".") for cell in cells]
    channels = [names[k] or f"column {k + 1}" for k in candidates if k not in carried]
    return Signals(X, channels, [(names[k], carried[k]) for k in sorted(carried)])


def names_an_index(name: str) -> bool:
    return INDEX_NAME.fullmatch(name.replace("_", " ")) is not None


def _may_be_channel(table: Table, column: int, cell: str) -> bool:
    if names_an_index(table.names[column]):
        return False
    return table.layout.numeric[column] or SPOILT_NUMBER.fullmatch(cell) is not None


def counts_upwards(X: Array) -> Array:
    """Flag the columns that never fall and often rise, as a clock does and no mixture."""
    flags: Any = (len(X) > 10) & (X[1:100] >= X[: len(X[1:100])]).all(axis=0)
    for column in np.flatnonzero(flags):
        rising = X[1:, column] > X[:-1, column]
        flags[column] = (X[1:, column] >= X[:-1, column]).all() and rising.sum() >= 10
    return flags


def _from_array(path: Path) -> Signals:
    try:
        X = np.load(path, mmap_mode="r", allow_pickle=False)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (ValueError, EOFError):
        raise InputError(
            f"{path} is not a whole NPY file of plain numbers. Save it with numpy.save."
        ) from None
    if not isinstance(X, np.ndarray) or X.ndim != 2 or X.dtype.kind not in "biuf":
        raise InputError(f"{path} must hold one 2-D array of real numbers, samples x channels.")
    index = counts_upwards(X)
    names = np.array([f"column {k + 1}" for k in range(X.shape[1])])
    carried = [(str(names[k]), X[:, k]) for k in np.flatnonzero(index)]
    channels = np.flatnonzero(~index)
    if len(channels) and np.ptp(channels) < len(channels):  # a slice stays on disk
        return Signals(X[:, channels[0] : channels[-1] + 1], names[channels].tolist(), carried)
    return Signals(X[:, channels], names[channels].tolist(), carried)
