"""What every model gives: filters, and what is known of the tracks that they make."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from bss.arrays import Real
from bss.audio.io.tracks import Track, filtered
from bss.audio.verdict.grades import Verdict


class Filters(Protocol):
    def blocks(self, track: Track) -> Iterator[Real]:
        """Yield the sources of a centred track, as sources x samples."""


class Fixed(NamedTuple):
    """One filter from each channel to each source, for the whole recording."""

    taps: Real

    def blocks(self, track: Track) -> Iterator[Real]:
        return filtered(track, self.taps)


class FirstOnly(NamedTuple):
    """The first source of other filters."""

    filters: Filters

    def blocks(self, track: Track) -> Iterator[Real]:
        return (block[:1] for block in self.filters.blocks(track))


@dataclass(frozen=True, eq=False)
class Separator:
    """`bss.audio.Separation` describes the fields. Here only the live channels are counted."""

    filters: Filters
    taps: Real | None
    model: str
    method: str
    window: float | None
    microphones: list[int]
    kinds: list[str]
    overlap: float | None = None
    verdict: Verdict | None = None  # if None, the tracks are judged once they are made
    count_confidence: float | None = None
    changes: list[float] = field(default_factory=list)
