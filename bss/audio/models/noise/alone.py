"""Whether a recording holds exactly one talker. The cheaper tests come first."""

import numpy as np

from bss.arrays import Real
from bss.audio import voicing
from bss.audio.models.noise import directions
from bss.audio.models.noise.remainder import second_voice
from bss.audio.models.noise.stacks import squared

# These were set by trial, on one and two talkers in the noises of benchmarks/one_talker.py. To take
# two talkers for one loses one of them, so where the two kinds of scene overlap, one is refused.
FEWEST_VOICED = 2  # frames that begin a voiced sound
SECOND_DIRECTION = 10
SECOND_VOICE = 1.9


def is_one_talker(x: Real, rate: float) -> bool:
    """Whether x (channels x samples) has a voice, from one direction, and no other under it."""
    narrow = voicing.narrowband(x, rate)
    X = voicing.voice_spectra(narrow, directions.HOP)
    power = squared(X).mean(axis=0)
    floor = voicing.noise_floor(power)
    voiced = voicing.voicing(power, floor) > voicing.VOICED
    weights, frames = directions.voiced_onsets(power, floor, voiced)
    return bool(
        np.count_nonzero(frames) >= FEWEST_VOICED
        and directions.second_direction(X, weights, frames) < SECOND_DIRECTION
        and second_voice(narrow) < SECOND_VOICE
    )
