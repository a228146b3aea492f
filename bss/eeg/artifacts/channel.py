"""Channel noise: the pops and jumps of one electrode, which its neighbours do not see."""

import numpy as np

from bss.arrays import Real
from bss.eeg.artifacts.evidence import Evidence, Features
from bss.eeg.artifacts.masking import (
    FLOOR_OVER_QUIET,
    WINDOW_SECONDS,
    masked,
    quiet_power,
    smoothed,
    wiener_gain,
)
from bss.eeg.artifacts.source import Estimate, Source
from bss.signal.statistics import mad_std

# Heuristics, set with the benchmarks' recordings and simulations in view.
FEWEST_CHANNELS = 8
JUMP = 15  # in robust standard deviations of the source
# A pop sets in this many times as fast as it decays. A spike falls about as fast as it rises.
ONE_SIDED = 2.5
JUMP_SECONDS = 0.01  # over which a jump is measured
RETURN_SECONDS = 0.1  # within which a spike jumps back
BURST = 8  # times the floor, which the brain's background seldom reaches

BEYOND_THE_BRAIN = 1e-3  # volts; larger than the brain's waves on the scalp


def examine(features: Features) -> Evidence | None:
    if len(features.map) < FEWEST_CHANNELS:
        return None
    evidence = Evidence(features.iclabel_evidence("channel noise"))
    height = np.abs(features.source).max()
    if features.is_focal and height > JUMP * mad_std(features.source):
        evidence.support.insert(0, f"sudden jumps in {features.peak} alone")
    if not evidence.support:
        return None
    if not features.is_focal:
        evidence.objections.append("other electrodes see it too")
    volts = height * np.abs(features.map).max() * features.prepared.factor_to_volts
    if features.is_focal and volts < BEYOND_THE_BRAIN and _reaches_the_neighbours(features):
        evidence.objections.append("its neighbours see it faintly, as they do the cortex beneath")
    if not is_a_pop(features.source, features.rate) and volts < BEYOND_THE_BRAIN:
        evidence.objections += features.iclabel_objections
        if not features.head.names or not features.head.has_neighbours(
            int(features.weights.argmax())
        ):
            evidence.objections.append(
                "no electrode is known to be near enough to rule out a spike"
            )
    return evidence


def _reaches_the_neighbours(features: Features) -> bool:
    """Whether a shallow source under the peak fits the map better than that electrode alone."""
    head = features.head
    if not head.is_whole_cap:
        return False
    peak, potentials = features.weights.argmax(), head.potentials(features.map)
    others = np.arange(len(potentials)) != peak
    field = head.shallow_fields[peak]
    seen, expected = (
        (x[others] - x[others].mean()) / (x[peak] - x[others].mean()) for x in (potentials, field)
    )
    return bool(np.sum((seen - expected) ** 2) < np.sum(seen**2))


def is_a_pop(x: Real, rate: float) -> bool:
    """Whether the steepest jump has no like jump back beside it."""
    lag = max(1, round(JUMP_SECONDS * rate))
    jumps = x[lag:] - x[:-lag]
    steepest = int(np.abs(jumps).argmax())
    half = round(RETURN_SECONDS * rate)
    beside = jumps[max(steepest - half, 0) : steepest + half] / jumps[steepest]
    return bool(-beside.min() < 1 / ONE_SIDED)


def estimate(source: Source) -> Estimate:
    """The bursts, at whichever frequencies they stand out."""

    def gain(_: Real, power: Real) -> Real:
        power = smoothed(power)
        floor = FLOOR_OVER_QUIET * quiet_power(power)
        bursts = (power > BURST * floor).any(axis=0)
        return wiener_gain(power, floor) * (bursts | source.throughout)

    return Estimate(masked(source.signal, source.rate, WINDOW_SECONDS, gain))
