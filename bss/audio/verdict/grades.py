"""The words of a verdict, and the figures that they stand for."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

GRADES = "poor", "fair", "good"
UNKNOWN = "unknown"
# In decibels. The estimate is off by 3 dB or so, and at a true 6 dB the others are plainly heard.
FAIR, GOOD = 6, 12


class Stretch(NamedTuple):
    """A part of a recording, in seconds, and the verdict on it."""

    start: float
    stop: float
    quality: str


class Verdict(NamedTuple):
    tracks: list[str]
    sirs: list[float | None]  # in decibels; None where no figure can be given
    stretches: Sequence[Stretch] = ()  # empty if the verdict holds throughout
    cause: str | None = None  # why it is not good, if it is known
    overlap: float = 0  # the largest cosine between two tracks' magnitude spectrograms

    @property
    def quality(self) -> str:
        return worst(self.tracks)

    @classmethod
    def alike(cls, quality: str, n_tracks: int) -> "Verdict":
        return cls([quality] * n_tracks, [None] * n_tracks)


def grade(sir: float) -> str:
    """Return the word for a figure, as it is printed: to the whole decibel."""
    return GRADES[(round(sir) >= FAIR) + (round(sir) >= GOOD)]


def worst(qualities: Iterable[str]) -> str:
    return min((word for word in qualities if word != UNKNOWN), key=GRADES.index, default=UNKNOWN)
