"""Gathering the evidence on each component, and deciding what becomes of it."""

import numpy as np

from bss.arrays import Array
from bss.eeg import events, iclabel, shares
from bss.eeg.channels import Channels
from bss.eeg.components import ARTIFACTS, Component
from bss.eeg.decomposition import Decomposition
from bss.eeg.preparation import Prepared
from bss.eeg.rules import IN_THE_REFERENCE, RULES, Evidence
from bss.eeg.signals import band, standardised

MOSTLY_BRAIN = "kept, as most of it is not artifact"


def label(
    decomposition: Decomposition, prepared: Prepared, eog: dict[str, Array], ecg: Array, whole: bool
) -> list[Component]:
    """Label the components. `eog` and `ecg` hold such channels at the fit's samples."""
    X, rate, channels = prepared.X[:, prepared.sound], prepared.excerpt.rate, prepared.channels
    maps, sources = decomposition.mixing, decomposition.unmixing.astype(X.dtype) @ X
    eog = {name: standardised(band(x, rate, None, 8)) for name, x in eog.items()}
    beats = max((events.heartbeats(x, rate) for x in ecg), key=len, default=events.NONE)
    blinks = events.blinks_in_channels(X, rate, channels)
    blink_shares = _shares_of(X[:, blinks].sum(axis=1), decomposition)
    variances = (maps**2).sum(axis=0) * sources.var(axis=1)
    prominences = np.abs(maps / np.linalg.norm(maps, axis=1, keepdims=True)).max(axis=0)
    components = []
    for k, opinion in enumerate(_ask_iclabel(sources, maps, rate, channels)):
        it = Evidence(
            sources[k], maps[:, k], prominences[k], rate, channels, eog, beats, blinks,
            blink_shares[k], opinion,
        )  # fmt: skip
        name, reason = next(filter(None, (rule(it) for rule in RULES)))
        removed = name in ARTIFACTS and IN_THE_REFERENCE not in reason
        if removed and whole and not _is_mostly(name, it):
            removed, reason = False, f"{reason}; {MOSTLY_BRAIN}"
        components.append(
            Component(k, name, reason, removed, float(variances[k] / variances.sum()))
        )
    return components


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


def _ask_iclabel(
    sources: Array, maps: Array, rate: float, channels: Channels
) -> list[dict[str, float]]:
    placed = channels.placed
    if placed.sum() < iclabel.MIN_CHANNELS:
        return [{}] * len(sources)
    # In EEGLAB, where the network learnt, maps have unit size and sources are in microvolts.
    sizes = 1e6 * np.sqrt(np.mean(maps**2, axis=0))
    scaled = sources * sizes[:, None].astype(sources.dtype)
    found = iclabel.probabilities(maps[placed], channels.positions[placed], scaled, rate)
    return [dict(zip(iclabel.CLASSES, row, strict=True)) for row in found.tolist()]
