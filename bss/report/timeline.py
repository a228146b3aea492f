"""Stretches of time as drawings of a bounded size, however long the recording."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

COLUMNS = 1000  # about one to a pixel
MOST_TICKS = 5  # intervals, whose labels fit a phone
TICK_STEPS = 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14_400, 28_800  # s


def lane(spans: Iterable[Sequence[float]], duration: float) -> str:
    """Return an SVG path, `COLUMNS` wide and 1 high. The briefest span still fills a column."""
    filled = np.zeros(COLUMNS, bool)
    for start, stop in spans:
        first = min(round(COLUMNS * start / duration), COLUMNS - 1)
        filled[first : max(round(COLUMNS * stop / duration), first + 1)] = True
    edges = np.flatnonzero(np.diff(filled, prepend=False, append=False)).reshape(-1, 2)
    return "".join(f"M{left} 0H{right}V1H{left}z" for left, right in edges)


def verdict_lanes(stretches: Sequence[dict[str, Any]], duration: float) -> dict[str, str]:
    """Return a path for each verdict that occurs, the worst last so that it is drawn on top."""
    spans: dict[str, list[tuple[float, float]]] = {
        quality: [] for quality in ("unknown", "good", "fair", "poor")
    }
    for stretch in stretches:
        span = stretch["start_seconds"], stretch["stop_seconds"]
        spans.setdefault(stretch["quality"], []).append(span)
    return {quality: lane(found, duration) for quality, found in spans.items() if found}


def ticks(duration: float) -> range:
    """Return round times, in seconds."""
    step = next((step for step in TICK_STEPS if duration <= MOST_TICKS * step), TICK_STEPS[-1])
    return range(0, int(duration) + 1, step)
