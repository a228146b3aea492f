"""Blinks in the channels themselves, before any fit, and in any units.

K-complexes and epileptic discharges are tall pulses too. So pulses count as blinks only if they
spread over the head as a field from the eyes. Where the cap is too small to show that, or its
positions are unknown, their waveform has to be a blink's in every respect as well.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, signal

from bss.arrays import Array
from bss.eeg.head import Head
from bss.eeg.joins import NONE
from bss.eeg.signals import around, band, flagged, local_power, skewness, spread, widened
from bss.eeg.thresholds import Thresholds

SEARCHED_CHANNELS = 4
PULSE_SECONDS, PULSE_HEIGHT = (0.05, 0.45), 3.5  # the width at half the height; in spreads
SMALLEST = 0.35  # of the usual blink
SAME_MAP = 0.9  # the cosine between two pulses' maps
# The rest were set between the blinks of eight people, and ten clinical recordings cut to small
# caps. The mean blink is 0.07 to 0.17 s wide, a spike under 0.05 s, and a slow wave over 0.3 s.
BLINK_SECONDS, BLINK_HEIGHT = (0.045, 0.22), 5
DOWNWARD_SECONDS = 0.16  # the most, if they point down as slow waves do. The cornea is positive.
FADED = 0.42  # of its size by the eyes, which is the most that a blink has at F3
UNPLACED_SECONDS = 0.06  # the least width, where no map helps to rule out a spike
SINGLE_HEIGHT = 8  # for a pulse that is the only one of its kind
SLOW_SECONDS = 0.13  # from this width up, a pulse may be half of a slow wave
ONE_SOURCE = 0.94  # of the mean pulse's power is one map times one waveform; discharges travel
TROUGH_BEFORE, TROUGH_AFTER = 0.55, 0.42  # of the height
STEEP, STEEP_IF_PERIODIC = 0.33, 0.2  # the middle channel's share of the largest
LONGEST_TRAIN = 20  # blinks in a row
SPIKES = 0.04  # the share of the power above 15 Hz in a train of pulses


@dataclass(frozen=True, eq=False)
class Pulses:
    """Tall, smooth pulses that point one way in one channel, and share a map."""

    samples: Array
    row: int
    sign: int
    size: float  # their heights, added up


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


def candidates(X: Array, rate: float, head: Head) -> list[Pulses]:
    """Return what might be the blinks, the largest first."""
    rows = np.arange(len(X))
    if head.tells_eyes:
        rows = rows[head.derivation[:, head.frontal].any(axis=1)]
    # The cube root of the third moment is large where pulses are large and point one way.
    leaning = [abs(skewness(X[row])) ** (1 / 3) * X[row].std() for row in rows]
    found = []
    for row in rows[np.argsort(leaning)[::-1][: SEARCHED_CHANNELS if head.tells_eyes else 8]]:
        for sign, peaks in zip((1, -1), _pulses_in(X[row], rate), strict=True):
            for samples in _by_map(X, peaks, np.abs(X[row, peaks]), rate):
                size = float(np.abs(X[row, samples]).sum())
                if len(samples) > 1 or size > SINGLE_HEIGHT * spread(X[row]):
                    found.append(Pulses(samples, row, sign, size))
    return sorted(found, key=lambda pulses: -pulses.size)


def _pulses_in(x: Array, rate: float) -> list[Array]:
    """Return the peaks of a high-passed signal's smooth pulses: those up, and those down."""
    slow = band(x, rate, None, 10)
    # Jolts and bursts of muscle are tall too, but rough.
    smooth = local_power(band(x, rate, 15, None), rate, 0.3) < 0.2 * local_power(slow, rate, 0.3)
    options = {
        "height": PULSE_HEIGHT * spread(slow),
        "distance": 0.15 * rate,
        "width": np.multiply(PULSE_SECONDS, rate),
        "wlen": round(1.5 * rate),
    }
    both = []
    for upright in (slow, -slow):
        peaks, _ = signal.find_peaks(upright, **options)
        # Beside a larger wave of the other sign, a pulse is only that wave's lobe.
        deepest = ndimage.maximum_filter1d(-upright, round(1.2 * rate))
        both.append(peaks[smooth[peaks] & (upright[peaks] > 0.8 * deepest[peaks])])
    return both


def _by_map(X: Array, peaks: Array, heights: Array, rate: float) -> Iterator[Array]:
    """Yield the two largest groups of pulses that have one map. A jolt of the cap has its own."""
    half = round(0.03 * rate)
    left = (peaks >= 0.3 * rate) & (peaks + 0.3 * rate < X.shape[1])
    for _ in range(2):
        peaks, heights = peaks[left], heights[left]
        if not len(peaks):
            return
        maps = around(X, peaks, half, half).mean(axis=-1, dtype=np.float64)
        sizes = np.linalg.norm(maps, axis=0)
        alike = maps.T @ maps > SAME_MAP * np.outer(sizes, sizes)
        group = alike[(alike @ np.minimum(heights, 3 * np.median(heights))).argmax()]
        # Filtering leaves small lobes beside large pulses.
        yield peaks[group & (heights > SMALLEST * np.quantile(heights[group], 0.8, method="lower"))]
        left = ~group


def _is_from_the_eyes(
    pulses: Pulses, X: Array, rate: float, head: Head, thresholds: Thresholds
) -> bool:
    half = round(0.25 * rate)
    average = band(around(X, pulses.samples, half, half).mean(axis=1), rate, None, 20)
    axes, sizes, _ = np.linalg.svd(average, full_matrices=False)
    pattern = axes[:, 0] / axes[np.abs(axes[:, 0]).argmax(), 0]
    if len(X) > 3 and np.sort(np.abs(pattern))[-2] < 0.15:
        return False  # one electrode alone
    if head.tells_eyes:
        # All of the pulse, and not just its peak: the parts of a discharge have different maps.
        as_a_whole = head.eye_fit(average) > thresholds.eye_field - 0.05
        return as_a_whole and head.blink_fit(pattern) > thresholds.eye_field
    if sizes[0] ** 2 < ONE_SOURCE * np.sum(sizes**2):
        return False
    if _is_periodic(pulses, rate) and _middle_share(pattern) > STEEP_IF_PERIODIC:
        return False
    if not head.frontal.any():
        return _middle_share(pattern) < STEEP
    return head.blink_fit(pattern) > thresholds.eye_field - 0.05 and _fades(pattern, head)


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


def _is_periodic(pulses: Pulses, rate: float) -> bool:
    """People can blink in time, but discharges do so far more often."""
    gaps = np.diff(pulses.samples)
    steady = len(gaps) >= 10 and spread(gaps) < 0.3 * np.median(gaps)
    return steady or _in_trains(pulses, rate)


def _in_trains(pulses: Pulses, rate: float) -> bool:
    return bool(np.median(np.diff(pulses.samples, append=np.inf)) < 0.7 * rate)


def _has_a_blinks_waveform(pulses: Pulses, X: Array, wide: Array, rate: float, head: Head) -> bool:
    x, samples = X[pulses.row], pulses.samples
    slow = band(x, rate, None, 10)
    if np.median(np.abs(slow[samples])) < BLINK_HEIGHT * spread(slow):
        return False
    if _in_trains(pulses, rate):
        pauses = np.flatnonzero(np.diff(samples, prepend=-np.inf, append=np.inf) > rate)
        if np.diff(pauses).max() > LONGEST_TRAIN:
            return False
        half = round(0.15 * rate)
        fast = around(band(x, rate, 15, 45), samples, half, half)
        if np.median(fast.var(axis=1) / around(x, samples, half, half).var(axis=1)) > SPIKES:
            return False
    shapes = _shapes_at(band(pulses.sign * wide[pulses.row], rate, None, 25), samples, rate)
    (width,), (from_rest,) = _measure(shapes.mean(axis=0, keepdims=True), rate)
    if _each_like_a_blink(pulses.sign * wide[pulses.row], samples, rate).mean() < 0.6:
        return False
    least = BLINK_SECONDS[0] if head.frontal.any() else UNPLACED_SECONDS
    if _in_trains(pulses, rate):  # which have no rest between their pulses
        return bool(least < width < SLOW_SECONDS)
    most = BLINK_SECONDS[1] if pulses.sign > 0 else DOWNWARD_SECONDS
    return bool(least < width < most and from_rest)


def blinks_in(x: Array, rate: float) -> Array:
    """Return the blinks of a source that is known to have some, scaled so that their mean is 1."""
    peaks = _pulses_in(fast := band(x, rate, 1, None), rate)[0]
    peaks = peaks[fast[peaks] > SMALLEST]
    return peaks[_each_like_a_blink(x, peaks, rate)]


def _each_like_a_blink(x: Array, peaks: Array, rate: float) -> Array:
    """Single pulses vary more than their mean does, and are noisier."""
    widths, from_rest = _measure(_shapes_at(band(x, rate, None, 12), peaks, rate), rate)
    return widths < np.where(from_rest, 1.5 * BLINK_SECONDS[1], SLOW_SECONDS)


def _shapes_at(x: Array, peaks: Array, rate: float) -> Array:
    """Return the two seconds around each peak, less their median."""
    half = round(rate)
    shapes = around(np.pad(x, half, mode="reflect"), peaks + half, half, half)
    return shapes - np.median(shapes, axis=1, keepdims=True)


def _measure(shapes: Array, rate: float) -> tuple[Array, Array]:
    """Return each pulse's width in seconds, and whether it rises from rest and comes back to it.

    An amplifier's high-pass adds a trough at once. That of a K-complex comes later.
    """
    half = shapes.shape[1] // 2
    shapes = shapes / np.maximum(shapes[:, half, None], 1e-30)
    before, after = shapes[:, :half][:, ::-1], shapes[:, half:]
    above = [np.cumprod(side > 0.5, axis=1).sum(axis=1) for side in (before, after)]
    early, late = before[:, : round(0.5 * rate)], after[:, round(0.28 * rate) : round(0.7 * rate)]
    from_rest = (early.min(axis=1) > -TROUGH_BEFORE) & (late.min(axis=1) > -TROUGH_AFTER)
    return np.add(*above) / rate, from_rest
