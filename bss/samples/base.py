"""The only way from a method to its data: a pass that returns a few small sums."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from bss.arrays import Array
from bss.samples.namespace import namespace, to_host
from bss.samples.parts import Parts

Sums = tuple[Array, ...]
Kernel = Callable[[Any], Sums]  # it gets a block, or a segment of ordered samples


class Samples:
    """Multichannel samples, seen block by block.

    A block has the shape (tiles, channels, samples in a tile), so `W @ block` transforms it.
    Kernels must neither write to it nor keep it. Blocks do not depend on the number of threads or
    workers, and their sums are added in order, so neither does any result.
    """

    parts: Parts  # each is an iterable of blocks
    n_samples: int
    n_channels: int
    dtype: type[np.floating]

    @property
    def n_values(self) -> int:
        return self.n_samples * self.n_channels

    def average(self, kernel: Kernel) -> Sums:
        """Add up `kernel(block)`, itself sums over samples, and divide by their number."""
        totals = add(self.parts.then(partial(add_blocks, kernel)).results())
        return tuple(to_host(total) / self.n_samples for total in totals)


def add_blocks(kernel: Kernel, blocks: Iterable[Any]) -> Sums:
    return add(map(kernel, blocks))


def add(terms: Iterable[Sums]) -> Sums:
    """Add sums in order, in float64, on their device. An empty tuple counts as zero."""
    totals: Sums = ()
    for sums in filter(None, terms):
        if not totals:
            totals = tuple(map(_float64_copy, sums))
        else:
            for total, term in zip(totals, sums, strict=True):
                total += term
    return totals


def _float64_copy(term: Array) -> Array:
    if isinstance(term, np.ndarray):
        return term.astype(np.float64)
    return namespace(term).astype(term, namespace(term).float64)


def channel_sum(block: Array) -> Array:
    """Sum each channel of a block."""
    xp = namespace(block)
    if xp is np and block.dtype == np.float64:  # faster, but too coarse a sum for float32
        return np.einsum("tcn->c", block)
    return xp.sum(xp.sum(block, axis=2), axis=0, dtype=xp.float64)


def outer_sum(left: Array, right: Array) -> Array:
    """Sum the outer products of two blocks' samples."""
    xp = namespace(left)
    if left.shape[0] > 1:
        return xp.sum(left @ right.mT, axis=0)
    # Unlike matmul, NumPy's dot lets other threads run however small the product.
    return (np.dot if xp is np else xp.matmul)(left[0, ...], right[0, ...].T)


def squared_norms(block: Array) -> Array:
    """Return the squared length of each sample of a block."""
    xp = namespace(block)
    return np.einsum("tcn,tcn->tn", block, block) if xp is np else xp.sum(block * block, axis=1)
