"""Plain text for the terminal."""

from collections.abc import Sequence


def print_columns(rows: Sequence[Sequence[str]], n_left: int | None = None) -> None:
    """Print rows in aligned columns: the first `n_left` to the left, by default all."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        left, right = map(str.ljust, row[:n_left], widths), map(str.rjust, row, widths)
        print("  ".join([*left, *list(right)[len(row[:n_left]) :]]).rstrip())
