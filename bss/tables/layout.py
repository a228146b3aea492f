"""Finding a table's separator, decimal mark and header from its lines."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

SEPARATORS = ("\t", ";", ",", "|", " ")  # a space stands for any run of white space
COMMENT_MARKS = ("#", "%", "//", "```")
NUMBER = re.compile(r"[-+\u2212]?((\d+([.,]\d+|\.)?|[.,]\d+)(e[-+\u2212]?\d+)?|nan|inf)", re.I)
MISSING = re.compile(r"|n/?a|null|none|-|\?|#.*[!?a]", re.I)


def split(line: str, separator: str) -> list[str]:
    """Return a line's cells, unquoted and trimmed."""
    if separator == " ":
        line = line.strip().replace("\t", " ")
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=separator != "\t"), [])
    return [cell.strip() for cell in cells]


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def number(cell: str) -> float:
    """Return a cell's value, with either decimal mark, or NaN if it is no number."""
    return float(cell.replace(",", ".").replace("\u2212", "-") if is_number(cell) else "nan")


@dataclass(frozen=True)
class Layout:
    """What a table's rows look like."""

    separator: str
    decimal: str
    numeric: list[bool]  # for each column, whether most of its filled cells are numbers

    @classmethod
    def of(cls, lines: list[str]) -> "Layout":
        """Judge from lines in the body of the table."""
        separator = max(SEPARATORS, key=lambda separator: _fitness(lines, separator))
        rows = [split(line, separator) for line in lines]
        width = Counter(map(len, rows)).most_common(1)[0][0]
        columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
        numbers = [[cell for cell in column if is_number(cell)] for column in columns]
        numeric = [
            2 * len(found) >= max(1, sum(not MISSING.fullmatch(cell) for cell in column))
            for found, column in zip(numbers, columns, strict=True)
        ]
        text = "".join(cell for found in numbers for cell in found)
        return cls(separator, "," if text.count(",") > text.count(".") else ".", numeric)

    def find_body(self, lines: list[str]) -> tuple[int | None, int]:
        """Return the header's position among the first lines, if any, and where the data start."""
        rows = [split(line, self.separator) for line in lines]
        counts = [self._count_numbers(row) for row in rows]
        wanted = max(1, sum(self.numeric) // 2 + 1)
        full = [count >= wanted and len(row) >= len(self.numeric) - 1
                for count, row in zip(counts, rows, strict=True)]  # fmt: skip
        start = next((k for k in range(len(rows)) if all(full[k : k + 3])), 0)
        if self._numbers_the_columns(rows[start], rows[start + 1 : start + 20]):
            return start, start + 1
        # Damaged first rows are data all the same, so that they are reported and not skipped.
        while start and self._is_damaged_row(rows[start - 1], counts[start - 1]):
            start -= 1
        headers = [k for k in range(start) if self.can_be_header(rows[k])]
        if headers and headers[-1] - 1 in headers and _are_units(rows[headers[-1]]):
            headers.pop()
        return (headers[-1] if headers else None), start

    def can_be_header(self, cells: list[str]) -> bool:
        names = [cell for cell in cells if cell and not is_number(cell)]
        fits = abs(len(cells) - len(self.numeric)) <= (2 if self.separator != " " else 1)
        return fits and 2 * len(names) > sum(self.numeric)

    def _count_numbers(self, row: list[str]) -> int:
        return sum(map(is_number, (c for c, n in zip(row, self.numeric, strict=False) if n)))

    def _is_damaged_row(self, row: list[str], count: int) -> bool:
        gaps = all(is_number(cell) or MISSING.fullmatch(cell) for cell in row)
        mostly_numbers = 2 * count >= sum(self.numeric) and len(row) == len(self.numeric)
        no_units = set(row) == {"-"}
        return (gaps and len(row) > 1 and not no_units) or mostly_numbers

    def _numbers_the_columns(self, row: list[str], below: list[list[str]]) -> bool:
        """Tell a header such as "0,1,2" or "time,1,2,3" from a row of data."""
        labelled = not row[0].isdigit() and not is_number(row[0]) and self.numeric[0]
        cells = row[labelled:]
        if cells not in ([str(k + first) for k in range(len(cells))] for first in (0, 1)):
            return False
        return labelled or not any(cell.lstrip("-").isdigit() for r in below for cell in r[-1:])


def _fitness(lines: list[str], separator: str) -> tuple[bool, float]:
    """Score a separator by the share of the text that it turns into numbers."""
    rows = [split(line, separator) for line in lines]
    numbers = [cell for row in rows for cell in row if is_number(cell)]
    splits = 2 * sum(len(row) > 1 for row in rows) > len(rows)
    spare = sum(len(cell) for row in rows for cell in row if not is_number(cell))
    return splits and bool(numbers), -spare


def _are_units(cells: list[str]) -> bool:
    units = [cell for cell in cells if cell]
    return len(set(units)) < len(units) or all(unit[0] in "([" for unit in units)
