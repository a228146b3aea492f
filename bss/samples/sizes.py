"""How many samples go into a block and into a tile."""

BLOCK_VALUES = 1 << 18  # enough work to hide a call's overhead, little enough to stay in cache


def tile_length(n_channels: int) -> int:
    # Products of up to a million multiplications take OpenBLAS's faster small-matrix path.
    length = min(1024, 24576 // n_channels, 10**6 // n_channels**2) // 32 * 32
    return length if length >= 128 else 512


def block_length(n_samples: int, n_channels: int) -> int:
    """Return a whole number of tiles, such that two or four threads get equal shares."""
    count = -(-n_samples * n_channels // BLOCK_VALUES)
    count = 1 if count <= 1 else count + -count % 4
    # With many channels, the d x d sums of a short block would cost more than the block.
    length = max(-(-n_samples // count), min(4 * n_channels, n_samples), 1)
    return length + -length % tile_length(n_channels)
