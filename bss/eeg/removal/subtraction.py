"""Subtracting artifacts from a recording in place, a block at a time.

To take whole components is the projection of Jung et al. (2000).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import mne
import numpy as np

from bss.arrays import Indices, Mask, Real
from bss.eeg.artifacts import heart
from bss.eeg.blocks import BLOCK_SECONDS, fading_blocks
from bss.eeg.components import ARTIFACTS
from bss.eeg.preprocessing.joins import (
    NO_EVENTS,
    in_short_segments,
    segments,
    within,
    without_steps,
)
from bss.eeg.preprocessing.line_noise import without_hum
from bss.eeg.recording import Recording, samples_of
from bss.eeg.removal.drift import without_drift, without_glitches
from bss.eeg.removal.estimation import ArtifactEstimator

CONTEXT_SECONDS = 15  # to either side of a block, in which filters settle
# Heuristics, set with the benchmarks' recordings and simulations in view.
# Jumps from one sample to the next that no such source makes, in its standard deviations.
EYE_GLITCH, GLITCH = 15, 100


@dataclass(frozen=True, eq=False)
class Removal:
    """Takes components out of a recording's good EEG channels: all of each, or its artifact."""

    estimator: ArtifactEstimator
    ecg: Sequence[int]  # the rows of any ECG channels
    whole: bool

    @property
    def rate(self) -> float:
        return self.estimator.prepared.excerpt.full_rate

    def apply(self, recording: Recording) -> float:
        """Clean the recording. Return the seconds in which the check put brain signal back."""
        if isinstance(recording, mne.io.BaseRaw):
            return self._from_continuous(samples_of(recording)) / self.rate
        return self._from_epochs(recording) / self.rate

    def _from_continuous(self, data: Real) -> float:
        pending, put_back = None, 0.0
        # A block needs its neighbours unchanged, so each is subtracted after the next is read.
        for span, weights in fading_blocks(data.shape[-1], self.rate, CONTEXT_SECONDS):
            joins = within(self.estimator.prepared.excerpt.recording_joins, span.start, span.stop)
            artifacts, leaked = self._artifacts(data[..., span], joins, continuous=True)
            put_back += float(leaked @ weights)
            if pending:
                self._subtract(*pending)
            pending = data[..., span], artifacts * weights
        if pending:
            self._subtract(*pending)
        return put_back

    def _from_epochs(self, epochs: mne.BaseEpochs) -> float:
        data = samples_of(epochs)
        n_times = data.shape[-1]
        n_blocks = int(len(data) * n_times / (BLOCK_SECONDS * self.rate))
        put_back = 0.0
        for block in np.array_split(data, np.clip(n_blocks, 1, len(data))):
            joins = n_times * np.arange(1, len(block))
            artifacts, leaked = self._artifacts(block, joins, continuous=False)
            put_back += float(leaked.sum())
            self._subtract(block, artifacts)
        return put_back

    def _subtract(self, block: Real, artifacts: Real) -> None:
        maps = self.estimator.maps if self.whole else self.estimator.artifact_maps
        block[:, self.estimator.prepared.picks] -= maps @ artifacts

    def _artifacts(self, block: Real, joins: Indices, continuous: bool) -> tuple[Real, Mask]:
        """Return epochs x components x times, and flags for the samples with something put back."""
        estimator = self.estimator
        eeg = block[:, estimator.prepared.picks] - estimator.decomposition.offsets[:, None]
        sources = estimator.filters @ eeg
        put_back = np.zeros(sources[:, 0].size, dtype=bool)
        if self.whole:
            return sources, put_back

        untouched = _untouched(eeg, joins, self.rate, continuous)

        def detrended(x: Real, glitch: float) -> Real:
            """Take dropouts and drift out of a signal."""
            x = without_glitches(x, glitch, joins)
            x = without_drift(x, self.rate, joins) if continuous else x - np.median(x)
            return x * ~untouched

        beats, blinks = self._ecg_beats(block, eeg, joins), NO_EVENTS
        eog = np.nan_to_num(block[:, estimator.prepared.eog_picks])
        x = estimator.blink_signal(eeg, eog)
        if x is not None:
            x = self._without_hum(x[:, None], joins, continuous)[0]
            scalp, leads = (np.hstack(list(epochs)) for epochs in (eeg, eog))
            blinks = estimator.blinks(detrended(x, EYE_GLITCH), scalp, leads, self.rate, joins)
        signals = self._without_hum(sources, joins, continuous)
        brains = self._without_hum(estimator.brain_filters @ eeg, joins, continuous)
        for k, component in enumerate(estimator.removed):
            # What a user marks as bad without naming an artifact has no estimate, and goes whole.
            if component.label in ARTIFACTS:
                signal = detrended(signals[k], EYE_GLITCH if component.label == "eye" else GLITCH)
                brain = detrended(brains[k], GLITCH) if component.label == "eye" else brains[k]
                artifact, leaked = estimator.artifact(
                    k, signal, brain, self.rate, joins, beats, blinks
                )
                sources[:, k] = (artifact * ~untouched).reshape(len(block), -1)
                put_back |= leaked
        return sources, put_back

    def _without_hum(self, x: Real, joins: Indices, continuous: bool) -> Real:
        """Turn epochs x signals x times into signals x samples."""
        hum = self.estimator.prepared.excerpt.hum
        if continuous:
            parts = (x[0, :, part] for part in segments(x.shape[-1], joins))
            return np.hstack([without_hum(part, self.rate, hum) for part in parts])
        return np.hstack(list(without_hum(x, self.rate, hum)))

    def _ecg_beats(self, block: Real, eeg: Real, joins: Indices) -> Indices:
        if not self.ecg or all(c.label != "heart" for c in self.estimator.removed):
            return NO_EVENTS
        leads = without_steps(np.nan_to_num(np.hstack(list(block[:, self.ecg]))), joins)
        return heart.ecg_beats(leads, np.hstack(list(eeg)), self.rate)


def _untouched(eeg: Real, joins: Indices, rate: float, continuous: bool) -> Mask:
    """Flag the samples of short segments between joins, and of pauses."""
    flags = in_short_segments(eeg[:, 0].size, joins, rate)
    if continuous and len(joins):
        for part in segments(len(flags), joins):
            flags[part] |= not np.ptp(eeg[..., part], axis=-1).any()
    return flags
