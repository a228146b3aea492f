"""Subtracting artifacts from a recording in place, a block at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import mne
import numpy as np
from scipy import ndimage

from bss.arrays import Array
from bss.eeg.components import ARTIFACTS, Component
from bss.eeg.decomposition import Decomposition
from bss.eeg.events import NONE, heartbeats
from bss.eeg.hum import without_hum
from bss.eeg.preparation import Prepared
from bss.eeg.recording import Recording, samples_of
from bss.eeg.shares import channel_noise, eye, heart, line, muscle
from bss.eeg.signals import band, spread
from bss.eeg.slow_eyes import SLOW, refine

BLOCK_SECONDS, CONTEXT_SECONDS = 120, 15
DRIFT_SECONDS = 21
SHARES = {"muscle": muscle, "line": line, "channel noise": channel_noise}
# Jumps from one sample to the next that no such source makes, in its standard deviations.
EYE_GLITCH, GLITCH = 15, 100


@dataclass(frozen=True, eq=False)
class Removal:
    """Sources to take out of the rows `picks` of epochs x channels x times."""

    filters: Array  # sources x channels
    rest_filters: Array  # for each, what is left along its map when the artifacts are gone
    maps: Array  # channels x sources
    shares: list[str]  # "whole", a label, or one band of the eyes
    mean: Array
    picks: Sequence[int]
    ecg: Sequence[int]  # the rows of any ECG channels
    rate: float
    hum: float | None

    @classmethod
    def of(
        cls,
        decomposition: Decomposition,
        bad: list[Component],
        prepared: Prepared,
        ecg: Sequence[int],
        whole: bool,
    ) -> "Removal":
        W, A, excerpt = decomposition.unmixing, decomposition.mixing, prepared.excerpt
        rows = [component.index for component in bad]
        # What a user marks as bad without naming an artifact has no share, and goes whole.
        names = ["whole" if whole or c.label not in ARTIFACTS else c.label for c in bad]
        filters, maps = W[rows], A[:, rows]
        rest = np.eye(len(A)) - maps @ filters
        if eyes := [row for row, name in zip(rows, names, strict=True) if name == "eye"]:
            turn = refine(prepared.sources(W), eyes, excerpt.rate)
            filters = np.vstack([filters, turn[eyes] @ W])
            maps = np.hstack([maps, A @ np.linalg.inv(turn)[:, eyes]])
            names += ["slow eye"] * len(eyes)
        rest_filters = (maps / np.sum(maps**2, axis=0)).T @ rest
        return cls(
            filters,
            rest_filters,
            maps,
            names,
            decomposition.mean,
            prepared.picks,
            ecg,
            excerpt.full_rate,
            excerpt.hum,
        )

    def apply(self, recording: Recording) -> None:
        if isinstance(recording, mne.io.BaseRaw):
            self._from_continuous(samples_of(recording))
        else:
            self._from_epochs(recording)

    def _from_continuous(self, data: Array) -> None:
        pending = None
        # A block needs its neighbours unchanged, so each is subtracted after the next is read.
        for span, weights in _blocks(data.shape[-1], self.rate):
            artifacts = self._artifacts(data[..., span], continuous=True) * weights
            if pending:
                self._subtract(*pending)
            pending = data[..., span], artifacts
        if pending:
            self._subtract(*pending)

    def _from_epochs(self, epochs: mne.BaseEpochs) -> None:
        """Where the mean of each epoch's baseline is zero, it stays so."""
        data, (first, last) = samples_of(epochs), epochs.baseline or (np.inf, np.inf)
        baseline = (epochs.times >= first) & (epochs.times <= last)
        n_blocks = max(1, int(len(data) * data.shape[-1] / (BLOCK_SECONDS * self.rate)))
        for block in np.array_split(data, min(n_blocks, len(data))):
            artifacts = self._artifacts(block, continuous=False)
            if baseline.any():
                artifacts -= artifacts[..., baseline].mean(axis=-1, keepdims=True)
            self._subtract(block, artifacts)

    def _subtract(self, block: Array, artifacts: Array) -> None:
        block[:, self.picks] -= self.maps @ artifacts

    def _artifacts(self, block: Array, continuous: bool) -> Array:
        centred = block[:, self.picks] - self.mean[:, None]
        sources = self.filters @ centred
        beats = self._beats(block, sources)
        for k, name in enumerate(self.shares):
            if name == "whole":
                continue
            source = _without_glitches(sources[:, k], EYE_GLITCH if "eye" in name else GLITCH)
            source = without_hum(source, self.rate, self.hum)
            source = source - (_drift(source[0], self.rate) if continuous else np.median(source))
            if "eye" in name:
                share = eye(source, self.rate, self.rest_filters[k] @ centred, len(self.picks))
                slow = band(share, self.rate, None, SLOW, order=4)
                sources[:, k] = slow if name == "slow eye" else share - slow
            elif name == "heart":
                sources[:, k] = heart(source, self.rate, beats)
            else:
                sources[:, k] = SHARES[name](source, self.rate)
        return sources

    def _beats(self, block: Array, sources: Array) -> Array:
        hearts = [sources[:, k] for k, name in enumerate(self.shares) if name == "heart"]
        signals = [block[:, row] for row in self.ecg] + hearts if hearts else []
        found = (heartbeats(np.nan_to_num(x).ravel(), self.rate) for x in signals)
        return next(filter(len, found), NONE)


def _blocks(n_times: int, rate: float) -> Iterator[tuple[slice, Array]]:
    """Yield overlapping spans, with weights that fade over a second and add up to one."""
    edges = np.linspace(0, n_times, max(1, int(n_times / (BLOCK_SECONDS * rate))) + 1).astype(int)
    context = round(CONTEXT_SECONDS * rate)
    for start, stop in pairwise(edges):
        times = np.arange(max(start - context, 0), min(stop + context, n_times))
        begun = np.clip((times - start) / rate + 0.5, 0, 1) if start else np.ones(len(times))
        ended = np.clip((times - stop) / rate + 0.5, 0, 1) if stop < n_times else 0
        yield slice(times[0], times[-1] + 1), begun - ended


def _without_glitches(source: Array, limit: float) -> Array:
    """Close the jumps at dropouts and joins, which filters would smear over their neighbours."""
    steps = np.diff(source, prepend=source[:, :1])
    if np.abs(steps).max() < limit:
        return source
    return source - np.cumsum(steps * (np.abs(steps) > limit + 10 * spread(steps.ravel())), axis=1)


def _drift(source: Array, rate: float) -> Array:
    """Return the electrodes' offset and slow drift, which are no artifact of this component."""
    second = round(rate)
    levels = np.median(source[: len(source) // second * second].reshape(-1, second), axis=1)
    middles, times = (np.arange(len(levels)) + 0.5) * second, np.arange(len(source))
    trend = np.polynomial.Polynomial.fit(middles, levels, 1 + (len(levels) > DRIFT_SECONDS))
    # A median follows the drift about that trend, and neither blinks nor glances.
    rest = ndimage.median_filter(levels - trend(middles), DRIFT_SECONDS, mode="mirror")
    return trend(times) + np.interp(times, middles, ndimage.gaussian_filter1d(rest, 2))
