"""Which recordings of a study need a look, and why. This decides their order, and no sample."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bss.signal.statistics import mad_std

FAR = 3.5  # robust standard deviations from the median, as Iglewicz and Hoaglin (1993) advise
FEWEST_TO_COMPARE = 4  # recordings, for a median to say what is usual


@dataclass(frozen=True)
class Entry:
    """A recording on the study's page. Shares are from 0 to 1."""

    name: str
    error: str | None = None  # if there is one, nothing below is known
    report: str | None = None  # its path from the page
    warnings: list[str] = field(default_factory=list)
    reviewed: bool = False  # a components table was applied
    n_eeg: int = 0
    rate: float = 0
    seconds: float = 0
    removed: str = ""
    blinks_gone: float | None = None
    alpha_change: float = 0
    power_removed: float = 0  # away from blinks
    bad_channels: list[str] = field(default_factory=list)
    rebuilt: list[str] = field(default_factory=list)
    repaired: float = 0  # of the time
    marked_bad: float = 0


class Measure(NamedTuple):
    of: Callable[[Entry], float]
    wording: str
    limit: float  # beyond which it is odd in any study
    margin: float  # by which it must exceed the median to matter, however alike the others are


# Limits and margins are conventions, and were not fitted to data.
MEASURES = (
    Measure(lambda it: len(it.bad_channels) / it.n_eeg, "{:.0%} of the channels are bad", 0.2, 0.1),
    Measure(lambda it: it.marked_bad, "{:.0%} of the time was marked as bad", 0.1, 0.03),
    Measure(lambda it: it.repaired, "{:.0%} of the time was repaired", 0.5, 0.15),
    Measure(lambda it: abs(it.alpha_change), "Alpha power changed by {:.0%}", 0.5, 0.15),
    Measure(lambda it: it.power_removed, "Away from blinks, {:.0%} of the power went", 0.9, 0.3),
)
SETUP = {"n_eeg": "{} EEG channels", "rate": "{:g} samples a second"}


def common_warnings(entries: Sequence[Entry]) -> list[str]:
    """Return those that every cleaned recording has, and that so set none apart."""
    cleaned = [entry for entry in entries if not entry.error]
    if len(cleaned) < 2:
        return []
    return [text for text in cleaned[0].warnings if all(text in it.warnings for it in cleaned)]


def odd_first(entries: Sequence[Entry]) -> list[tuple[Entry, list[str]]]:
    """Return each entry with the reasons to look at it: failures first, then by their number."""
    cleaned, common = [it for it in entries if not it.error], common_warnings(entries)
    reasons = [[text for text in entry.warnings if text not in common] for entry in cleaned]
    for k, reason in (*_extremes(cleaned), *_other_setups(cleaned)):
        reasons[k].append(reason)
    failed = [(entry, [entry.error]) for entry in entries if entry.error]
    judged = sorted(zip(cleaned, reasons, strict=True), key=lambda it: (-len(it[1]), it[0].name))
    return failed + judged


def _extremes(entries: Sequence[Entry]) -> Iterator[tuple[int, str]]:
    for measure in MEASURES:
        values = np.nan_to_num([measure.of(entry) for entry in entries])
        limit, usual = measure.limit, ""
        if len(entries) >= FEWEST_TO_COMPARE:
            median = float(np.median(values))
            limit = min(limit, median + max(FAR * float(mad_std(values)), measure.margin))
            usual = f" (the study's median is {median:.0%})"
        for k in np.flatnonzero(values > limit).tolist():
            yield k, f"{measure.wording.format(values[k])}{usual}."


def _other_setups(entries: Sequence[Entry]) -> Iterator[tuple[int, str]]:
    for name, wording in SETUP.items():
        values = [getattr(entry, name) for entry in entries]
        for usual, count in Counter(values).most_common(1):
            for k, value in enumerate(values):
                if value != usual and count > 2 * (len(values) - count):
                    yield k, f"It has {wording.format(value)}, where most have {usual:g}."
