"""How many samples go into a block and into a tile."""

from math import ceil

BLOCK_VALUES = 1 << 18  # enough work to hide a call's overhead, little enough to stay in cache
SMALL_PRODUCT = 10**6  # multiplications, up to which OpenBLAS takes its faster small-matrix path
# These were tuned on `python -m benchmarks passes`.
TILE_VALUES = 24_576  # a tile and its outputs fit in the second-level cache
SHORTEST_TILE, WIDE_TILE, LONGEST_TILE = 128, 512, 1024  # samples
LANES = 32  # a tile is a whole number of vector operations
# A GPU wants few, large operations.
DEVICE_VALUES = 1 << 25  # in a block
DEVICE_TILE = 2048  # samples; short enough for a sum in float32, and for a tile to each processor
LONGEST_DEVICE_SEGMENT = 1 << 19  # samples, which one product sums in float32


def tile_length(n_channels: int) -> int:
    length = min(LONGEST_TILE, TILE_VALUES // n_channels, SMALL_PRODUCT // n_channels**2)
    length -= length % LANES
    return length if length >= SHORTEST_TILE else WIDE_TILE


def block_length(n_samples: int, n_channels: int) -> int:
    """Return a whole number of tiles, such that two or four threads get equal shares."""
    count = ceil(n_samples * n_channels / BLOCK_VALUES)
    count = 1 if count <= 1 else round_up(count, 4)
    # With many channels, the d x d sums of a short block would cost more than the block.
    length = max(ceil(n_samples / count), min(4 * n_channels, n_samples), 1)
    return round_up(length, tile_length(n_channels))


def device_segment_length(n_channels: int) -> int:
    return round_up(min(ceil(DEVICE_VALUES / n_channels), LONGEST_DEVICE_SEGMENT), DEVICE_TILE)


def round_up(count: int, multiple: int) -> int:
    return multiple * ceil(count / multiple)
