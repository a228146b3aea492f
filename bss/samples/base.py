"""The only way from a method to its data: a pass that returns a few small sums."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from bss.arrays import Array
from bss.samples.threads import Mapper

T = TypeVar("T")
Kernel = Callable[[Array], tuple[Array, ...]]

BLOCK_VALUES = 1 << 18  # enough work to hide a call's overhead, little enough to stay in cache


class Samples(ABC):
    """Multichannel samples, seen block by block.

    A block has the shape (tiles, channels, samples in a tile), so `W @ block` transforms it.
    Kernels must not write to it. Blocks do not depend on the number of threads, and their sums
    are added in order, so neither does any result.
    """

    n_samples: int
    n_channels: int
    dtype: np.dtype[Any]
    mapper: Mapper  # runs independent pieces of work on the threads of this fit

    @abstractmethod
    def map(self, function: Callable[[Array], T]) -> Iterator[T]:
        """Apply a function to each block, in order."""

    @property
    def n_values(self) -> int:
        return self.n_samples * self.n_channels

    def average(self, kernel: Kernel) -> tuple[Array, ...]:
        """Add up `kernel(block)`, itself sums over samples, and divide by their number."""
        parts = self.map(kernel)
        totals = [np.array(part, dtype=np.float64) for part in next(parts)]
        for sums in parts:
            for total, part in zip(totals, sums, strict=True):
                total += part
        return tuple(total / self.n_samples for total in totals)


def outer_sum(left: Array, right: Array) -> Array:
    """Sum the outer products of two blocks' samples."""
    if len(left) == 1:  # unlike matmul, dot lets other threads run however small its result
        return np.dot(left[0], right[0].T)
    return (left @ right.mT).sum(axis=0)


def block_count(n_values: int) -> int:
    """Return how many blocks to make, such that two or four threads get equal shares."""
    count = -(-n_values // BLOCK_VALUES)
    return 1 if count <= 1 else count + -count % 4


def block_length(n_samples: int, n_channels: int, multiple: int = 1) -> int:
    """Return how many samples make a block."""
    # With many channels, the d x d sums of a short block would cost more than the block.
    length = max(-(-n_samples // block_count(n_samples * n_channels)), 4 * n_channels)
    return length + -length % multiple


def spread(count: int, total: int) -> Array:
    """Choose up to `count` of `total` positions, the same on every call.

    They cover the whole range, but unevenly, because a fixed stride can alias a periodic source.
    """
    if count >= total:
        return np.arange(total)
    edges = np.arange(count + 1) * total // count
    return edges[:-1] + (np.random.default_rng(0).random(count) * np.diff(edges)).astype(np.intp)
