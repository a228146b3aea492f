"""Whether a recording hums, and at which frequencies. Without a peak, nothing is subtracted."""

import numpy as np
from scipy import fft, signal

from bss.arrays import Real
from bss.eeg.numerics import TINY_FLOAT64
from bss.eeg.preprocessing.line_noise import LOWEST, MAINS, N_HARMONICS
from bss.eeg.repairs.segments import Segment, gathered, spread_over, usual_length

WINDOW_SECONDS = 4
FEWEST_WINDOWS, MOST_WINDOWS = 16, 48
MOST_CHANNELS = 65
# Times the floor. Noise alone gives medians of 16 windows that are 1, with a deviation of 0.36.
PEAK_ON_AVERAGE, PEAK_IN_ONE_CHANNEL = 3, 8
STRAY = 0.6  # Hz from the nominal frequency, for the mains and the amplifier's clock together
# A tone further off than the grid strays, or at a mirror image of a mains that is not stated, may
# be a steady-state response. Then it has to be larger than those are.
GRID_STRAY, RESPONSE_VOLTS = 0.25, 5e-6
AT_TIMES = 0.9  # the quantile over the windows in which hum shows that comes and goes
FLANK = (1.5, 5)  # Hz from the peak, where the floor is measured
MAIN_LOBE = 2  # of a Hann window, in bins to either side
BELOW_NYQUIST = 2  # Hz; any nearer, a tone cannot be told from its mirror image


def find_tones(
    data: Real,
    rows: list[int],
    parts: list[Segment],
    rate: float,
    mains: float | None,
    factor_to_volts: float,
) -> tuple[float, list[int]] | None:
    """Return the hum's frequency and the orders of the harmonics that show, from 1.

    If the frequency of the `mains` is stated, a tone at the other one may be a response to flicker.
    """
    total = sum(part.length for part in parts)
    length = min(round(WINDOW_SECONDS * rate), usual_length(parts), total // FEWEST_WINDOWS)
    some = rows[:: 1 + len(rows) // MOST_CHANNELS]
    windows = np.diff(gathered(data, some, spread_over(parts, length, MOST_WINDOWS)))
    windows = windows[windows.any(axis=(1, 2))]  # pauses would make the median zero
    if not windows.size:
        return None
    size = 2 * length  # finer bins, for the peak's frequency
    taper = signal.windows.hann(length - 1)
    power = np.abs(fft.rfft(windows * taper * (2 / taper.sum()), size)) ** 2
    frequencies, lobe = fft.rfftfreq(size, 1 / rate), MAIN_LOBE * rate / length

    def peak(near: float) -> tuple[float, float]:
        if near >= rate / 2 - BELOW_NYQUIST:
            return 0, 0
        around = np.abs(frequencies - near) <= max(FLANK[0], lobe) + max(FLANK[1] - FLANK[0], lobe)
        local = power[..., around]
        # Each window against its own level, so that a burst's chance peaks are no larger.
        levelled = local / np.maximum(np.median(local, axis=2, keepdims=True), TINY_FLOAT64)
        steady, at_times = np.median(local, axis=0), np.quantile(levelled, AT_TIMES, axis=0)
        found = _peak(steady, frequencies[around], near, lobe)
        return found if found[0] else _peak(at_times, frequencies[around], near, lobe)

    def fundamental(nominal: float) -> tuple[float, float]:
        # Sampled at less than twice its frequency, hum shows at its mirror image.
        near = min(nominal, abs(rate - nominal))
        height, frequency = peak(near) if near > LOWEST else (0, 0)
        expected = abs(frequency - near) < max(GRID_STRAY, lobe / 4) and (mains or near == nominal)
        if not height or expected:
            return height, frequency
        steps = np.quantile(power[..., round(frequency * size / rate)], AT_TIMES, axis=0).max()
        volts = factor_to_volts * np.sqrt(steps) / (2 * np.sin(np.pi * frequency / rate))
        return (height, frequency) if volts > RESPONSE_VOLTS else (0, 0)

    height, frequency = max(map(fundamental, [mains] if mains else MAINS))
    if height < 1:
        return None
    return frequency, [1, *(h for h in range(2, N_HARMONICS + 1) if peak(h * frequency)[0] >= 1)]


def _peak(power: Real, frequencies: Real, near: float, lobe: float) -> tuple[float, float]:
    """Return a peak's height, over the least that counts, and its frequency.

    `power` is channels x the frequencies up to the outer end of the flanks.
    """
    offsets = frequencies - near
    flank = np.abs(offsets) > max(FLANK[0], lobe)
    # The higher side counts, so that the edge of a filter is no peak.
    sides = [side for side in (flank & (offsets < 0), flank & (offsets > 0)) if side.any()]
    if not sides:
        return 0, 0
    floor = np.max([np.median(power[:, side], axis=1) for side in sides], axis=0)
    ratios = power / np.maximum(floor, TINY_FLOAT64)[:, None]
    heights = np.maximum(
        ratios.mean(axis=0) / PEAK_ON_AVERAGE, ratios.max(axis=0) / PEAK_IN_ONE_CHANNEL
    )
    candidates = np.flatnonzero(np.abs(offsets) <= max(STRAY, frequencies[1] - frequencies[0]))
    top = candidates[heights[candidates].argmax()]
    if heights[top] < 1:
        return 0, 0
    in_lobe = np.abs(frequencies - frequencies[top]) < lobe
    excess = np.maximum(ratios.mean(axis=0)[in_lobe] - 1, TINY_FLOAT64)
    return float(heights[top]), float(np.average(frequencies[in_lobe], weights=excess))
