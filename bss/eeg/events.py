"""Blinks and heartbeats, found by their shape and rhythm, in any units."""

import numpy as np
from scipy import ndimage, signal

from bss.arrays import Array
from bss.eeg.channels import FEW, Channels
from bss.eeg.signals import around, band, spread, standardised

NONE = np.empty(0, dtype=np.intp)
BLINK_SECONDS, MIN_SKEW = (0.06, 0.45), 0.5  # the width is at half the height
BEAT_BAND, BEAT_SECONDS = (8.0, 35.0), (0.33, 1.6)


def skewness(x: Array) -> Array:
    z = standardised(x)
    return (z * z * z).mean(axis=-1)


def blinks(x: Array, rate: float) -> Array:
    """Return the samples at which a signal has tall, smooth, like pulses that point one way."""
    x = standardised(x)
    slow = band(x, rate, None, 8)
    size = spread(slow)
    # Jolts and bursts of muscle are tall too, but rough.
    rough, tall = (_local_power(part, rate) for part in (band(x, rate, 15, None), slow))
    smooth = rough < 0.2 * tall
    skew = float(skewness(slow[smooth])) if smooth.any() else 0.0
    if abs(skew) < MIN_SKEW:
        return NONE
    peaks, found = signal.find_peaks(
        slow * np.sign(skew),
        height=3.5 * size,
        distance=0.2 * rate,
        width=np.multiply(BLINK_SECONDS, rate),
        wlen=round(1.5 * rate),
    )
    peaks, heights = peaks[smooth[peaks]], found["peak_heights"][smooth[peaks]]
    if len(peaks) < 2 or (usual := np.sort(heights)[-1 - max(1, len(peaks) // 5)]) < 5 * size:
        return NONE
    peaks = peaks[(heights > 0.35 * usual) & (heights < 4 * usual)]
    shapes = standardised(around(slow, peaks, round(0.15 * rate), round(0.15 * rate)))
    if len(shapes) < 2:
        return NONE
    alike = np.median(shapes @ standardised(shapes.mean(axis=0))) / shapes.shape[1] > 0.8
    return peaks if alike and not len(heartbeats(x, rate)) else NONE


def blinks_in_channels(X: Array, rate: float, channels: Channels) -> Array:
    """Return the blinks of the channel that shows them best; among many, a frontal one."""
    rows = X if len(X) <= FEW else X[channels.frontal]
    leaning = np.argsort([-abs(skewness(x)) for x in rows])[:8]
    found = {k: _of_one_map(X, blinks(rows[k], rate), rate) for k in leaning}
    return found[max(found, key=lambda k: np.abs(rows[k, found[k]]).sum())]


def _of_one_map(X: Array, peaks: Array, rate: float) -> Array:
    """Keep the pulses that spread over the channels as most do. A jolt of the cap does not."""
    half = round(0.03 * rate)
    peaks = peaks[(peaks >= half) & (peaks + half <= X.shape[1])]
    if not len(peaks):
        return peaks
    maps = around(X, peaks, half, half).mean(axis=-1, dtype=np.float64)
    maps /= np.linalg.norm(maps, axis=0)
    alike = maps.T @ maps > 0.85
    chosen = alike[alike.sum(axis=1).argmax()]
    return peaks[chosen] if chosen.sum() > 1 else NONE


def _local_power(x: Array, rate: float) -> Array:
    return ndimage.uniform_filter1d(np.square(x, dtype=np.float64), round(0.3 * rate))


def heartbeats(x: Array, rate: float) -> Array:
    """Return the samples at which a signal has sharp peaks in the rhythm of a pulse."""
    sharp = band(x, rate, *BEAT_BAND)
    sharp = sharp * np.sign(skewness(np.clip(sharp, *np.quantile(sharp, [0.001, 0.999]))))
    size = spread(sharp)
    peaks, found = signal.find_peaks(sharp, 2 * size, distance=BEAT_SECONDS[0] * rate)
    seconds = len(x) / rate
    if len(peaks) < max(8, seconds / BEAT_SECONDS[1]):
        return NONE
    # Even the slowest pulse has this many beats, so the height at that rank is a beat's.
    usual = np.sort(found["peak_heights"])[-int(seconds / BEAT_SECONDS[1] / 2)]
    peaks = peaks[found["peak_heights"] > 0.6 * usual]
    if usual <= 3 * size or not _regular(peaks, rate):
        return NONE
    return peaks if sharp.std() > 0.1 * band(x, rate, 1, None).std() else NONE


def _regular(events: Array, rate: float) -> bool:
    gaps = np.diff(events) / rate
    if len(gaps) < 7 or not BEAT_SECONDS[0] < np.median(gaps) < BEAT_SECONDS[1]:
        return False
    return bool(np.mean(np.abs(np.diff(gaps)) < 0.15 * gaps[1:]) > 0.6)
