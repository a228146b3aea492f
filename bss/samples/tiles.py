"""Samples kept in memory in the form that a pass reads fastest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np

from bss.arrays import Array
from bss.samples.base import Samples, T, block_count, spread
from bss.samples.statistics import mean_and_covariance
from bss.samples.threads import Mapper


@dataclass(eq=False)
class Tiles(Samples):
    """Contiguous float32 blocks, cut into tiles that stay in cache between two products."""

    blocks: list[Array]
    mapper: Mapper = map

    def __post_init__(self) -> None:
        self.n_samples = sum(block.shape[0] * block.shape[2] for block in self.blocks)
        self.n_channels = self.blocks[0].shape[1]
        self.dtype = np.dtype(np.float32)

    def map(self, function: Callable[[Array], T]) -> Iterator[T]:
        return self.mapper(function, self.blocks)

    def thinned(self, factor: int) -> "Tiles":
        """Return one sample in `factor`, made white again."""
        positions = cache(lambda length: spread(-(-length // factor), length))

        def thin(block: Array) -> Array:
            return np.concatenate(block.take(positions(block.shape[2]), axis=2), axis=1)

        def gather(blocks: list[Array]) -> Array:
            return np.hstack([thin(block) for block in blocks])[None]

        size = -(-len(self.blocks) // block_count(self.n_values // factor))
        groups = [self.blocks[i : i + size] for i in range(0, len(self.blocks), size)]
        gathered = list(self.mapper(gather, groups))
        mean, covariance = mean_and_covariance(Tiles(gathered, self.mapper))
        variances, axes = np.linalg.eigh(covariance)
        # The floor is for a source so sparse that none of its events was drawn.
        whitener = ((axes / np.sqrt(np.maximum(variances, 0.01))) @ axes.T).astype(np.float32)

        def whiten(block: Array) -> list[Array]:
            block -= mean[:, None].astype(np.float32)
            return cut(whitener @ block)

        return Tiles(list(chain.from_iterable(self.mapper(whiten, gathered))), self.mapper)


def tile_length(n_channels: int) -> int:
    """Return how many samples make a tile."""
    # Products of up to a million multiplications take OpenBLAS's faster small-matrix path.
    length = min(1024, 24576 // n_channels, 10**6 // n_channels**2) // 32 * 32
    return length if length >= 128 else 512


def cut(block: Array) -> list[Array]:
    """Turn a block of one tile into float32 blocks: whole tiles, and the rest if any."""
    channels = block[0]
    n_channels, n_samples = channels.shape
    length = min(tile_length(n_channels), n_samples)
    whole = n_samples - n_samples % length
    tiles = channels[:, :whole].reshape(n_channels, -1, length).transpose(1, 0, 2)
    parts = tiles, block[:, :, whole:]
    return [np.ascontiguousarray(part, dtype=np.float32) for part in parts if part.size]
