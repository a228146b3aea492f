"""Whether a recording holds exactly one talker. The cheaper tests come first."""

from bss.arrays import Real
from bss.audio import echo, voicing
from bss.audio.models.noise import directions, remainder
from bss.audio.models.noise.covariances import squared

# These were set by trial, on one and two talkers in the noises of benchmarks/one_talker.py. To take
# two talkers for one loses one of them, so where the two kinds of scene overlap, one is refused.
FEWEST_ONSETS = 12  # frames; among fewer, one clatter can make a direction
SECOND_DIRECTION, BY_CHANCE = 8, 20  # and how much more if a voiced sound began in every frame
SECOND_VOICE, SHARED_HARMONICS = 1.9, 0.035


def is_one_talker(x: Real, rate: float) -> bool:
    """Whether x (channels x samples) has a voice, from one direction, and no other under it."""
    narrow = voicing.narrowband(x, rate)
    X = voicing.voice_spectra(narrow, directions.HOP)
    power = squared(X).mean(axis=0)
    floor = voicing.noise_floor(power)
    voiced = voicing.voicing(power, floor) > voicing.VOICED
    weights, frames = directions.voiced_onsets(power, floor, voiced)
    limit = SECOND_DIRECTION + BY_CHANCE * frames.mean()
    if frames.sum() >= FEWEST_ONSETS and directions.second_direction(X, weights, frames) > limit:
        return False
    # Echo that outlasts the long window is not cancelled, and would pass for another voice.
    return _is_one_voice(narrow) or (
        echo.is_live(narrow, voicing.RATE)
        and _is_one_voice(echo.without_echo(narrow, voicing.RATE, remainder.TOP))
    )


def _is_one_voice(narrow: Real) -> bool:
    first, second, shared = remainder.voices(narrow)
    return first and second < SECOND_VOICE and shared < SHARED_HARMONICS
