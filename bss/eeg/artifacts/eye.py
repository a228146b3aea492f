"""The eyes: two dipoles that move together, in quick jumps and blinks with rests between.

The first fact gives their maps, and the second their estimate. While the eyes rest, an eye
component should hold still. Whatever it does then is brain signal that leaked into it.
"""

from collections.abc import Iterator

import numpy as np
from scipy import linalg, signal

from bss.arrays import Array
from bss.eeg.artifacts.evidence import Features, Finding
from bss.eeg.artifacts.source import Estimate, Source
from bss.eeg.joins import closed
from bss.eeg.signals import around, band, flagged, local_power, moving_mean, spread, widened

SLOPE_BELOW, EYES_BELOW = 9, 20  # Hz: where movements are looked for, and all that the eyes make
GAZE_BELOW = 4.5  # Hz: most of the power of shifts of gaze
LEAK_CORNER = 4.0  # Hz: the brain's spectrum is taken to be flat below this, and to fall above
BY_CHANCE = 2  # times its usual power, which the EEG's slope often has for a moment
SETTLING = 0.02  # of a movement's slope is allowed for half a second around it, for filters' tails
SPARSE = 0.15  # of the slope's power in rare, steep moments; noise has under 0.01
ALONE = 0.5  # the most power that may come with a movement from elsewhere, over its own
FEWEST_STEPS, STEPS_BY_CHANCE = 3, 2  # in all; a minute
LARGER_IN_EOG = 1.4  # times its size on the scalp
FEWEST_BLINKS, WITH_BLINKS = 5, 5
FAINTLY_OCULAR = 0.75
STEP, CLEAR_STEP = 3, 4  # in spreads of the slope
SACCADE_SECONDS = 0.08  # for which the slope is over half its peak; a delta wave's is 0.11 or more
RESTLESS = 4  # clear saccades a minute


def examine(it: Features) -> Finding | None:
    if it.head.tells_eyes and (finding := _rest_of_the_blinks(it)):
        return finding
    finding = Finding([*_movements(it)])
    moves, (eog, correlation, size) = bool(finding.support), _best_eog(it)
    follows = correlation >= it.thresholds.eog_correlation
    if follows:
        finding.support.append(f"follows the channel {eog} (correlation {correlation:.2f})")
    finding.support += it.iclabel_says("eye", it.thresholds.iclabel_eye)
    if not finding.support:
        return None
    # An EOG electrode records the frontal lobes too. It sees several sources there, though, and
    # none as large as the scalp over it does.
    least = LARGER_IN_EOG if it.head.frontal.any() else 1.5 * LARGER_IN_EOG
    confirmed = follows and size > (0.8 if correlation > 0.95 else least)
    if not moves and not confirmed:
        finding.objections.append("it shows neither blinks nor shifts of gaze")
        if follows:
            finding.objections.append(f"it is only {size:.1f} times as large there as on the scalp")
    if it.head.tells_eyes:
        _weigh_the_map(it, finding, confirmed)
    elif it.blink_share <= 0.5:
        finding.objections += it.iclabel_objects
    finding.throughout = confirmed and correlation > 0.8
    return finding


def _rest_of_the_blinks(it: Features) -> Finding | None:
    """The lid and the eyeball move at different times, so a blink takes two components.

    The second is often a blend with brain signal. Its timing then has to make up for its map.
    """
    blinks = it.prepared.blinks
    if it.blink_share > 0.5 or len(blinks) < FEWEST_BLINKS:
        return None
    if it.weights[it.head.frontal].max() < 0.7 or it.head.eye_fit(it.map) < 2 / 3:
        return None
    power = local_power(np.gradient(band(it.source, it.rate, None, 8)), it.rate, 0.5)
    if (rise := np.median(power[blinks]) / np.median(power)) < WITH_BLINKS:
        return None
    return Finding([f"is {rise:.0f} times as active during the blinks, largest at {it.peak}"])


def _movements(it: Features) -> Iterator[str]:
    """Yield what the component's course has of blinks and shifts of gaze."""
    head = it.head
    if it.blink_share > 0.5:
        yield f"holds most of the {len(it.prepared.blinks)} blinks, largest at {it.peak}"
        return
    if not head.frontal.any() or it.weights[head.frontal].max() < 0.7:
        return
    if head.eye_fit(it.map) < FAINTLY_OCULAR or (it.is_focal and not head.tells_eyes):
        return
    steps, n_steep = _saccades(it.wide, it.rate)
    fewest = max(FEWEST_STEPS, n_steep / 4, STEPS_BY_CHANCE * len(it.source) / it.rate / 60)
    ups = np.mean(np.gradient(it.source)[steps] > 0) if len(steps) else 0
    # Gaze has to come back. The edges of a sawtooth rhythm all point one way.
    if len(steps) >= fewest and 0.15 < ups < 0.85:
        yield f"{len(steps)} sudden steps like shifts of gaze, largest at {it.peak}"
    elif head.tells_eyes:
        slow = band(it.source, it.rate, None, 8)
        steep = np.abs(slope := np.gradient(slow)) > 4 * spread(slope)
        # A burst of muscle has steep slopes too, but most of its power is in faster waves.
        smooth = np.sum((it.source - slow)[steep] ** 2) < np.sum(slow[steep] ** 2)
        if smooth and np.sum(slope[steep] ** 2) > SPARSE * np.sum(slope**2):
            yield f"rests between sudden movements, largest at {it.peak}"


def _best_eog(it: Features) -> tuple[str, float, float]:
    """Return the EOG channel most like it, their correlation, and its size there over the scalp."""
    best = "", 0.0, 0.0
    slow = band(it.source, it.rate, None, 8) if it.eog else it.source
    for name, eog in it.eog.items():
        product = abs(float(slow @ eog))
        correlation = product / max(float(np.linalg.norm(slow) * np.linalg.norm(eog)), 1e-30)
        if correlation > best[1]:
            best = name, correlation, product / float(slow @ slow) / np.abs(it.map).max()
    return best


def _weigh_the_map(it: Features, finding: Finding, confirmed: bool) -> None:
    fit, needed = it.head.eye_fit(it.map), it.thresholds.eye_field
    # A map may miss by twice as much if a second witness speaks for it, and by a third if against.
    if it.blink_share > 0.5 or confirmed or it.iclabel_says("eye", it.thresholds.iclabel_eye):
        needed = 1 - 2 * (1 - needed)
    elif it.iclabel_objects:
        needed = 1 - (1 - needed) / 3
    field = f"{fit:.0%} of its map is a field from the eyes"
    if fit < needed:
        finding.objections += [f"only {field}", *it.iclabel_objects]
    elif it.is_focal:
        finding.objections.append(f"{it.peak} alone sees it")
    elif it.blink_share <= 0.5 and _comes_with_other_waves(it):
        finding.objections.append("its movements come with waves elsewhere on the head")
    else:
        finding.support.append(field)


def _comes_with_other_waves(it: Features) -> bool:
    """Whether, at its steepest slopes, the EEG has an event of like size that is not the eyes'."""
    slope = np.diff(band(it.source, it.rate, None, 8))
    peaks, _ = signal.find_peaks(np.abs(slope), 4 * spread(slope), distance=0.3 * it.rate)
    if not len(peaks):
        return False
    elsewhere = moving_mean(it.prepared.slope_beyond_the_eyes, it.rate, 0.2)
    usual = np.median(elsewhere)
    own = local_power(slope, it.rate, 0.2)[peaks] * np.sum(it.head.potentials(it.map) ** 2)
    return bool(np.mean(elsewhere[peaks] - usual > np.maximum(usual, ALONE * own)) > 0.5)


def estimate(source: Source) -> Estimate:
    """Follow the source while the eyes move, and hold still while they rest."""
    x, rate = source.continuous, source.rate
    slow = band(x, rate, None, EYES_BELOW, order=4) + (source.signal - x)
    # Eyes that often make clear saccades also make some that are too small to be sure of.
    per_minute = 60 * rate * moving_mean(flagged(_saccades(x, rate)[0], len(x)), rate, 60)
    restless = np.clip(2 * per_minute / RESTLESS - 1, 0, 1)
    slope, leak = local_power(_relative_slope(x, rate), rate, 0.06), _leak(source)
    if not source.unmixed and not source.throughout:
        ocular = _like_the_eyes(source, restless)
        leak = np.maximum(leak, moving_mean(slope * ~ocular, rate, 0.8) / BY_CHANCE)
        slope *= ocular
    excess = moving_mean(np.maximum(slope - source.thresholds.eye_movement * leak, 0), rate, 0.04)
    settling = SETTLING * moving_mean(moving_mean(excess, rate, 0.5), rate, 0.5)
    seen = _smooth(slow, np.maximum(excess + settling, 1e-6), leak, source)
    unseen = band(closed(slow - seen, source.joins), rate, None, GAZE_BELOW, order=4)
    unseen += slow - seen - closed(slow - seen, source.joins)
    if source.throughout:
        return Estimate(seen + unseen)
    return Estimate(seen, unseen * restless / np.maximum(leak / BY_CHANCE, 1))


def _leak(source: Source) -> Array:
    """Return how many times its usual power the brain's leak has at each sample; at least 1.

    Where the EEG is louder than usual, as in a seizure or a K-complex, so is its leak.
    """
    rate, brain = source.rate, closed(source.brain, source.joins)
    sharp = local_power(_relative_slope(brain, rate), rate, 0.3) / BY_CHANCE
    slow = local_power(_relative(band(brain, rate, 0.3, 3)), rate, 1) / BY_CHANCE
    return np.maximum(np.maximum(sharp, slow), 1)


def _relative_slope(x: Array, rate: float) -> Array:
    return _relative(np.gradient(band(x, rate, None, SLOPE_BELOW)))


def _relative(x: Array) -> Array:
    """Divide by the usual size, of which a pause in the recording says nothing."""
    moving = np.abs(x) > 1e-4 * x.std()
    return x / max(spread(x[moving]), 1e-30) if moving.any() else np.zeros_like(x)


def _smooth(x: Array, movement: Array, leak: Array, source: Source) -> Array:
    """Return the likeliest course of the eyes in x, as a Kalman smoother would.

    The eyes are a random walk whose steps have the variance `movement`, and the leak is noise
    through a first-order low-pass. With r = x - e, and ' for the step to the next sample, the
    course e minimises the sum of  (corner² r² + r'²) / leak + e'² / movement.  That is a
    tridiagonal system, in which no step links the two sides of a join.
    """
    level = (2 * np.pi * LEAK_CORNER / source.rate) ** 2 / leak
    linked = ~flagged(source.joins - 1, len(x) - 1)
    stiffness = linked * (1 / leak + 1 / movement)[:-1]
    pull = linked * np.diff(x) / leak[:-1]
    diagonal = level + np.append(stiffness, 0) + np.append(0, stiffness)
    target = level * x - np.append(pull, 0) + np.append(0, pull)
    return linalg.solveh_banded([diagonal, np.append(-stiffness, 0)], target, lower=True)


def _like_the_eyes(source: Source, restless: Array) -> Array:
    """Flag the blinks and the steps. On a small cap, brain events share the eyes' component."""
    x, rate = source.continuous, source.rate
    peaks, levels, _ = _steep_moments(x, rate, SLOPE_BELOW, STEP)
    steps = peaks[_stays(levels, rate) & (restless[peaks] > 0)]
    flags = widened(flagged(np.append(steps, _saccades(x, rate)[0]), len(x)), rate, 0.08)
    return flags | widened(flagged(source.blinks, len(x)), rate, 0.4)


def _steep_moments(x: Array, rate: float, below: float, least: float) -> tuple[Array, Array, Array]:
    """Return where the slope peaks above that many spreads, and signal and slope around there."""
    slow = band(x, rate, None, below)
    slope, half = np.gradient(slow), round(0.16 * rate)
    peaks, _ = signal.find_peaks(np.abs(slope), least * spread(slope), distance=0.1 * rate)
    padded = np.pad([slow, slope], ((0, 0), (half, half)), mode="edge")
    levels, slopes = around(padded, peaks + half, half, half + 1)
    return peaks, levels, slopes / slope[peaks, None]


def _stays(levels: Array, rate: float) -> Array:
    """Flag the steep moments that lead from one level to another. A spike or a wave comes back."""
    middle, edge = levels.shape[1] // 2, round(0.05 * rate)
    before, after = levels[:, : middle - edge + 1], levels[:, middle + edge :]
    jumps = np.abs(after[:, 0] - before[:, -1])
    return np.maximum(np.ptp(before, axis=1), np.ptp(after, axis=1)) < 0.7 * jumps


def _saccades(x: Array, rate: float) -> tuple[Array, int]:
    """Return the steps that are as quick as only a saccade is, and the number of steep moments."""
    peaks, levels, slopes = _steep_moments(x, rate, 15, CLEAR_STEP)
    quick = np.sum(slopes > 0.5, axis=1) < SACCADE_SECONDS * rate
    return peaks[_stays(levels, rate) & quick & (slopes.min(axis=1) > -0.5)], len(peaks)
