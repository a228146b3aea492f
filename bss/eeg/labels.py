"""Gathering the evidence on each component, and deciding what becomes of it."""

from collections.abc import Iterator

import numpy as np

from bss.arrays import Array
from bss.eeg import events, iclabel, shares
from bss.eeg.channels import Channels
from bss.eeg.components import ARTIFACTS, Component
from bss.eeg.decomposition import Decomposition
from bss.eeg.preparation import Prepared
from bss.eeg.rules import RULES, Evidence
from bss.eeg.signals import band, standardised
from bss.eeg.units import MICROVOLT


def label(
    decomposition: Decomposition, prepared: Prepared, data: Array, channels: Channels, whole: bool
) -> list[Component]:
    """Label the components. `data` and `channels` are all the recording's, with any EOG and ECG."""
    evidence = list(_evidence(decomposition, prepared, data, channels))
    variances = np.array([it.map @ it.map * it.source.var() for it in evidence])
    components = []
    for k, (it, variance) in enumerate(zip(evidence, variances / variances.sum(), strict=True)):
        name, reason, spared = next(filter(None, (rule(it) for rule in RULES)))
        removed = name in ARTIFACTS and not spared
        mostly_brain = removed and not _is_mostly(name, it)
        if whole and mostly_brain:
            removed, reason = False, f"{reason}; kept, as most of it is not artifact"
        components.append(Component(k, name, reason, removed, float(variance), mostly_brain))
    return components


def _evidence(
    decomposition: Decomposition, prepared: Prepared, data: Array, channels: Channels
) -> Iterator[Evidence]:
    def recorded(kind: str) -> dict[str, Array]:
        picks = channels.of_type(kind)
        rows = prepared.excerpt.take(data, picks)[:, prepared.sound]
        return dict(zip(channels.select(picks).names, rows, strict=True))

    rate, blinks = prepared.excerpt.rate, prepared.blinks
    maps, sources = decomposition.mixing, prepared.sources(decomposition.unmixing)
    eog = {name: standardised(band(x, rate, None, 8)) for name, x in recorded("eog").items()}
    pulses = (events.heartbeats(x, rate) for x in recorded("ecg").values())
    beats = max(pulses, key=len, default=events.NONE)
    blink_map = prepared.X[:, np.flatnonzero(prepared.sound)[blinks]].sum(axis=1)
    blink_shares = _shares_of(blink_map, decomposition)
    prominences = np.abs(maps / np.linalg.norm(maps, axis=1, keepdims=True)).max(axis=0)
    for k, opinion in enumerate(_ask_iclabel(sources, maps, prepared)):
        yield Evidence(
            sources[k], maps[:, k], prominences[k], rate, prepared.channels, eog, beats, blinks,
            blink_shares[k], opinion,
        )  # fmt: skip


def _shares_of(pattern: Array, decomposition: Decomposition) -> Array:
    """Return how much of a pattern over the channels each component makes up."""
    if not pattern.any():
        return np.zeros(len(decomposition.unmixing))
    pattern = pattern / np.linalg.norm(pattern.astype(np.float64))
    return (decomposition.unmixing @ pattern) * (pattern @ decomposition.mixing)


def _is_mostly(name: str, it: Evidence) -> bool:
    """Whether taking all of a component removes more artifact than brain signal, below 45 Hz."""
    source = it.source[None].astype(np.float64)
    if name == "muscle":
        share = shares.muscle(source, it.rate)
    elif name == "heart":
        beats = it.beats if len(it.beats) else events.heartbeats(it.source, it.rate)
        share = shares.heart(source, it.rate, beats)
    else:
        return True
    artifact, brain = (band(x, it.rate, None, 45).var() for x in (share, source - share))
    return bool(artifact > brain)


def _ask_iclabel(sources: Array, maps: Array, prepared: Prepared) -> list[dict[str, float]]:
    placed = prepared.channels.placed
    if placed.sum() < iclabel.MIN_CHANNELS:
        return [{}] * len(sources)
    # The network learnt from maps of unit size and sources in microvolts, and the level matters.
    sizes = np.sqrt(np.mean(maps**2, axis=0)) * prepared.factor_to_volts / MICROVOLT
    scaled = sources * sizes[:, None].astype(sources.dtype)
    positions = prepared.channels.positions[placed]
    found = iclabel.probabilities(maps[placed], positions, scaled, prepared.excerpt.rate)
    return [dict(zip(iclabel.CLASSES, row, strict=True)) for row in found.tolist()]
