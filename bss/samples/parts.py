"""Data in pieces that are worked on separately."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from bss.samples.threads import Mapper

Function = Callable[[Any], Any]


@dataclass(frozen=True, eq=False)
class Parts:
    """Pieces in this process. Each is made from an item, by `steps`, whenever it is needed."""

    items: Sequence[Any]
    mapper: Mapper = map
    steps: tuple[Function, ...] = ()

    def then(self, step: Function) -> Self:
        """Return these parts with one more step, without running it."""
        return type(self)(self.items, self.mapper, (*self.steps, step))

    def results(self) -> Iterator[Any]:
        """Make each part, and hand it over in order. Parts that are handed over should be small."""
        return self.mapper(partial(run_steps, self.steps), self.items)

    def kept(self) -> Self:
        """Make each part once and for all, and keep it where it was made."""
        return replace(self, items=list(self.results()), steps=())


def run_steps(steps: Sequence[Function], item: Any) -> Any:
    for step in steps:
        item = step(item)
    return item
