"""Blinks in the channels themselves, before any fit, and in any units.

K-complexes and epileptic discharges are tall pulses too. So pulses count as blinks only if they
spread over the head as a field from the eyes. Where the cap is too small to show that, or its
positions are unknown, their waveform has to be a blink's in every respect as well.

The limits lie between the real blinks of nine recordings on one side, and on the other ten
clinical recordings and simulated sleep, all cut down to small caps.
"""

import numpy as np

from bss.arrays import Array
from bss.eeg.head import FOCAL, Head
from bss.eeg.joins import NONE
from bss.eeg.pulses import SMALLEST, Pulses, candidates, pulses_in, shapes_at, width_and_rest
from bss.eeg.signals import around, band, flagged, spread, widened
from bss.eeg.thresholds import Thresholds

# The map
LEEWAY = 0.05  # below `eye_field`, where the fit is not the only test of the map
ONE_SOURCE = 0.94  # of the mean pulse's power is one map times one waveform; discharges travel
FADED = 0.42  # of its size by the eyes, which is the most that a blink has at F3
STEEP, STEEP_IF_PERIODIC = 0.33, 0.2  # the middle channel's share of the largest

# The width of the mean pulse at half its height, in seconds. Blinks had 0.06 to 0.16, spikes
# under 0.05, and slow waves over 0.22.
NARROWEST, NARROWEST_WITHOUT_POSITIONS = 0.045, 0.06
WIDEST, WIDEST_DOWNWARDS = 0.22, 0.16  # the cornea is positive, and slow waves peak negative
QUICK = 0.13  # a narrower pulse is not half of a slow wave, whatever lies beside it

HEIGHT = 5  # in spreads
MOST_OF_THEM = 0.6  # of the pulses are like blinks one by one
LONGEST_TRAIN = 20  # blinks in a row
SPIKES = 0.04  # the share of a train's power above 15 Hz


def find_blinks(X: Array, wide: Array, rate: float, head: Head, thresholds: Thresholds) -> Array:
    """Return the samples at which channels x samples show a blink. `wide` has the slow waves."""
    if head.far_from_eyes:
        return NONE
    refuted = np.zeros(X.shape[1], dtype=bool)
    for pulses in candidates(X, rate, head):
        if refuted[pulses.samples].mean() > 0.5:
            continue  # the same events again, in another channel or by another of their lobes
        if _is_from_the_eyes(pulses, X, rate, head, thresholds) and (
            head.tells_eyes or _has_a_blinks_waveform(pulses, X, wide, rate, head)
        ):
            return pulses.samples
        refuted |= widened(flagged(pulses.samples, len(refuted)), rate, 0.5)
    return NONE


def blinks_in(x: Array, rate: float) -> Array:
    """Return the blinks of a source that is known to have some, scaled so that their mean is 1."""
    high_passed = band(x, rate, 1, None)
    peaks = pulses_in(high_passed, rate)[0]
    peaks = peaks[high_passed[peaks] > SMALLEST]
    return peaks[_each_like_a_blink(x, peaks, rate)]


def _is_from_the_eyes(
    pulses: Pulses, X: Array, rate: float, head: Head, thresholds: Thresholds
) -> bool:
    half = round(0.25 * rate)
    average = band(around(X, pulses.samples, half, half).mean(axis=1), rate, None, 20)
    axes, sizes, _ = np.linalg.svd(average, full_matrices=False)
    pattern = axes[:, 0] / axes[np.abs(axes[:, 0]).argmax(), 0]
    if len(X) > 3 and np.sort(np.abs(pattern))[-2] < FOCAL:
        return False
    if head.tells_eyes:
        # All of the pulse, and not just its peak: the parts of a discharge have different maps.
        as_a_whole = head.eye_fit(average) > thresholds.eye_field - LEEWAY
        return as_a_whole and head.blink_fit(pattern) > thresholds.eye_field
    if sizes[0] ** 2 < ONE_SOURCE * np.sum(sizes**2):
        return False
    # People can blink in time, but discharges come in time far more often.
    if pulses.are_periodic(rate) and _middle_share(pattern) > STEEP_IF_PERIODIC:
        return False
    if not head.frontal.any():
        return _middle_share(pattern) < STEEP
    return head.blink_fit(pattern) > thresholds.eye_field - LEEWAY and _fades(pattern, head)


def _fades(pattern: Array, head: Head) -> bool:
    """Whether the far channels show little of it, or with a reference on the forehead, the near."""
    frontal = head.derivation[:, head.frontal].any(axis=1)
    if frontal.all():
        return True
    near, far = pattern[frontal][np.abs(pattern[frontal]).argmax()], pattern[~frontal]
    if abs(near) < FADED * np.abs(far).max():
        return True
    return bool(np.median(far / near) < FADED)


def _middle_share(pattern: Array) -> float:
    """The eyes' field is steep: it has faded at half of the electrodes, the reference included."""
    values = np.sort(np.append(pattern, 0))
    return float((values[(len(values) - 1) // 2] - values[0]) / np.ptp(values))


def _has_a_blinks_waveform(pulses: Pulses, X: Array, wide: Array, rate: float, head: Head) -> bool:
    x, upright, samples = X[pulses.row], pulses.sign * wide[pulses.row], pulses.samples
    slow = band(x, rate, None, 10)
    if np.median(np.abs(slow[samples])) < HEIGHT * spread(slow):
        return False
    if _each_like_a_blink(upright, samples, rate).mean() < MOST_OF_THEM:
        return False
    mean = shapes_at(band(upright, rate, None, 25), samples, rate).mean(axis=0, keepdims=True)
    (width,), (from_rest,) = width_and_rest(mean, rate)
    narrowest = NARROWEST if head.frontal.any() else NARROWEST_WITHOUT_POSITIONS
    if pulses.are_in_trains(rate):  # which have no rest between their pulses
        return bool(narrowest < width < QUICK) and not _like_a_seizure(x, samples, rate)
    widest = WIDEST if pulses.sign > 0 else WIDEST_DOWNWARDS
    return bool(narrowest < width < widest and from_rest)


def _like_a_seizure(x: Array, samples: Array, rate: float) -> bool:
    """Whether trains of pulses go on for longer than anyone blinks, or have spikes in them."""
    pauses = np.flatnonzero(np.diff(samples, prepend=-np.inf, append=np.inf) > rate)
    half = round(0.15 * rate)
    fast, whole = around(np.array([band(x, rate, 15, 45), x]), samples, half, half).var(axis=2)
    return bool(np.diff(pauses).max() > LONGEST_TRAIN or np.median(fast / whole) > SPIKES)


def _each_like_a_blink(x: Array, peaks: Array, rate: float) -> Array:
    """Single pulses vary more than their mean does, and are noisier."""
    widths, from_rest = width_and_rest(shapes_at(band(x, rate, None, 12), peaks, rate), rate)
    return widths < np.where(from_rest, 1.5 * WIDEST, QUICK)
