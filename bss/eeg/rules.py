"""The rules that name a component. The first in RULES that has a verdict decides."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bss.arrays import Array
from bss.eeg import events
from bss.eeg.channels import FEW, Channels
from bss.eeg.signals import around, band, periodograms, spread, standardised

# How sure ICLabel must be. A wrong "muscle" costs little, as nothing below 16 Hz goes.
SURE = {"eye": 0.88, "muscle": 0.5, "heart": 0.8, "line": 0.8, "channel noise": 0.8}


class Verdict(NamedTuple):
    label: str
    reason: str
    spared: bool = False  # kept, although it is an artifact


@dataclass(frozen=True, eq=False)
class Evidence:
    """One component, and what it can be compared with."""

    source: Array
    map: Array
    prominence: float  # the most that it makes up of any channel's deviation
    rate: float
    channels: Channels
    eog: dict[str, Array]  # each EOG channel's slow waves, standardised
    beats: Array  # from an ECG channel
    blinks: Array  # from the EEG channels
    blink_share: float  # how much of their average it makes up
    opinion: dict[str, float]  # ICLabel's probabilities, if it could be asked

    @cached_property
    def weights(self) -> Array:
        """How far each channel stands out in the map, whatever the reference; at most 1."""
        deviations = np.abs(self.map - np.median(self.map))
        return deviations / max(deviations.max(), 1e-300)

    @cached_property
    def spectra(self) -> tuple[Array, Array]:
        return periodograms(self.source, self.rate)

    def power(self, low: float, high: float) -> Array:
        """Return the mean power density in a band, second by second."""
        frequencies, frames = self.spectra
        return frames[:, (frequencies >= low) & (frequencies <= high)].mean(axis=1)

    @cached_property
    def jumps(self) -> float:
        """The share of the slow waves' slope that comes in rare, sudden steps."""
        slope = np.diff(band(self.source, self.rate, None, 8))
        return float(np.sum(slope[np.abs(slope) > 4 * spread(slope)] ** 2) / np.sum(slope**2))

    @property
    def slowness(self) -> float:
        return float(self.power(1, 3).mean() / self.power(8, 13).mean())

    @property
    def is_frontal(self) -> bool:
        return bool(self.weights[self.channels.frontal].max() > 0.7)

    @property
    def is_focal(self) -> bool:
        """Whether the map is one electrode alone, as no source in the head or the eyes is."""
        return len(self.map) > 3 and np.sort(self.weights)[-2] < 0.15

    @property
    def is_the_reference(self) -> bool:
        """Whether the map is alike on all channels, as that of the reference electrode is."""
        return bool(self.map.mean() ** 2 > 0.8 * np.mean(self.map**2))

    @property
    def peak(self) -> str:
        return self.channels.labels[np.abs(self.map).argmax()]


def _blinks(it: Evidence) -> Verdict | None:
    headset = len(it.map) <= FEW and it.channels.placed.any()
    if it.is_focal and not headset:
        return None
    # On a headset most channels may be frontal, and then it is the others that stand out.
    frontal = it.is_frontal or (headset and it.channels.frontal[np.abs(it.map).argmax()])
    if frontal and it.blink_share > 0.5:
        return Verdict("eye", f"holds most of the {len(it.blinks)} blinks, largest at {it.peak}")
    if not it.is_frontal:
        return None
    found = events.blinks(it.source, it.rate)
    if (
        len(found) < (2 if len(it.blinks) else 4)
        or np.abs(it.source[found]).mean() * it.prominence < 1
    ):
        return None
    shared = np.sum(np.abs(found[:, None] - it.blinks) < 0.1 * it.rate)
    if len(it.blinks) and shared < max(2, 0.3 * len(it.blinks)):
        return None  # the channels show blinks, and these pulses are something else
    return Verdict("eye", f"{len(found)} pulses shaped like blinks, largest at {it.peak}")


def _follows_eog(it: Evidence) -> Verdict | None:
    if not it.eog or it.opinion.get("brain", 0) > 0.8:
        return None
    slow = standardised(band(it.source, it.rate, None, 8))
    likeness = {name: abs(float(slow @ eog)) / len(slow) for name, eog in it.eog.items()}
    name = max(likeness, key=likeness.__getitem__)
    if likeness[name] < 0.6:
        return None
    return Verdict("eye", f"follows the channel {name} (correlation {likeness[name]:.2f})")


def _gaze_steps(it: Evidence) -> Verdict | None:
    """The eyes jump and rest, so the slope is sparse while the signal is slow."""
    if not it.channels.placed.any() or not it.is_frontal or it.is_focal or it.prominence < 0.2:
        return None
    least_jumps, least_slowness = (0.1, 4.5) if it.opinion.get("eye", 0) > 0.5 else (0.2, 7)
    if it.jumps < least_jumps or it.slowness < least_slowness:
        return None
    return Verdict("eye", f"slow, with sudden steps like shifts of gaze, largest at {it.peak}")


def _heartbeat(it: Evidence) -> Verdict | None:
    if len(it.beats):
        half = round(0.06 * it.rate)
        beats = around(band(it.source, it.rate, *events.BEAT_BAND), it.beats, half, half)
        locked = np.mean(beats.mean(axis=0) ** 2) / np.mean(beats**2)
        if locked > 0.5:
            return Verdict("heart", f"{locked:.0%} of it repeats with each beat of the ECG channel")
    if not len(beats := events.heartbeats(it.source, it.rate)):
        return None
    reason = f"sharp, regular beats, {60 * it.rate / np.median(np.diff(beats)):.0f} a minute"
    if it.is_the_reference:
        reason += "; kept, as it is alike on all channels and so belongs to the reference"
    return Verdict("heart", reason, spared=it.is_the_reference)


def _one_tone(it: Evidence) -> Verdict | None:
    frequencies, frames = it.spectra
    power = frames.mean(axis=0)
    tone = frequencies[power.argmax()]
    share = power[np.abs(frequencies - tone) < 1.5].sum() / power.sum()
    if tone < 45 or share < 0.5:
        return None
    return Verdict("line", f"{share:.0%} of its power is at {tone:.0f} Hz")


def _fast_bursts(it: Evidence) -> Verdict | None:
    if it.rate < 100:
        return None
    fast, slow = it.power(22, 90), it.power(4, 13)
    loud = fast > 4 * np.median(fast)
    if fast[loud].sum() < 0.3 * fast.sum() or fast[loud].mean() < 0.5 * slow[loud].mean():
        return None
    return Verdict("muscle", f"bursts of power above 20 Hz, largest at {it.peak}")


def _iclabel(it: Evidence) -> Verdict | None:
    if not it.opinion:
        return Verdict("other", "no rule applies, and ICLabel needs 8 channels with positions")
    name = max(it.opinion, key=it.opinion.__getitem__)
    reason = f"ICLabel: {name}, {it.opinion[name]:.0%}"
    if it.opinion[name] < SURE.get(name, 0):
        return Verdict("other", f"{reason}, which is too unsure to remove it")
    if name == "eye" and not len(it.blinks) and it.jumps < 0.15 and it.slowness < 15:
        return Verdict("other", f"{reason}, but there are neither blinks nor shifts of gaze")
    return Verdict(name, reason)


def _iclabel_eye(it: Evidence) -> Verdict | None:
    """On few channels the eyes share a component with muscle. The eye's share covers both."""
    return _iclabel(it) if it.opinion.get("eye", 0) >= SURE["eye"] else None


def _one_electrode(it: Evidence) -> Verdict | None:
    peak = np.abs(it.source).max() / max(spread(it.source), 1e-30)
    if len(it.map) < 8 or not it.is_focal or peak < 15:
        return None
    return Verdict("channel noise", f"sudden jumps in {it.peak} alone")


RULES: tuple[Callable[[Evidence], Verdict | None], ...] = (
    _blinks,
    _follows_eog,
    _heartbeat,
    _gaze_steps,
    _iclabel_eye,
    _one_tone,
    _fast_bursts,
    _one_electrode,
    _iclabel,
)
