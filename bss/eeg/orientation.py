"""Which way a cap faces, where its channels' names do not tell: the blinks come from the front."""

from dataclasses import replace

import numpy as np

from bss.eeg.channels import is_standard
from bss.eeg.preparation import Prepared

# Any map can be tried in four directions, so more is asked of it than in the stated one.
SURE_FIELD, FEWEST_BLINKS = 0.95, 3
QUARTER_TURN = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])


def facing_forwards(prepared: Prepared) -> Prepared:
    """Turn the positions by quarters if only that makes the channels' pulses blinks."""
    channels, head = prepared.channels, prepared.head
    named = 2 * sum(map(is_standard, head.names)) > len(head.names)
    if named or not head.tells_eyes or len(prepared.blinks):
        return prepared
    positions, middle = channels.positions, np.nanmean(channels.positions, axis=0)
    for _ in range(3):
        positions = (positions - middle) @ QUARTER_TURN + middle
        turned = replace(prepared, channels=replace(channels, positions=positions, realigned=True))
        enough = len(turned.blinks) >= FEWEST_BLINKS
        if enough and turned.head.blink_fit(turned.blink_map) > SURE_FIELD:
            return turned
    return prepared
