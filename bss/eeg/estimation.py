"""From the components that are to go, to the checked estimate of the artifact in each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bss.arrays import Array
from bss.eeg.artifacts import KINDS, muscle
from bss.eeg.artifacts.source import Source
from bss.eeg.blinks import blinks_in
from bss.eeg.check import checked
from bss.eeg.components import ARTIFACTS, Component
from bss.eeg.decomposition import Decomposition
from bss.eeg.joins import NONE, closed
from bss.eeg.preparation import Prepared
from bss.eeg.signals import band, local_power

FAST = ("muscle", "line")  # the kinds that leave slow waves alone
RARE = 0.05  # of the time. Leaving out that much costs less than a projection that harms the rest.


@dataclass(frozen=True, eq=False)
class Estimator:
    """Filters give sources from the good EEG channels, and are in the order of `removed`."""

    decomposition: Decomposition
    components: list[Component]
    prepared: Prepared
    artifacts: Sequence[str] = ARTIFACTS  # the kinds that the user chose

    @cached_property
    def removed(self) -> list[Component]:
        return [component for component in self.components if component.removed]

    @cached_property
    def filters(self) -> Array:
        return self.decomposition.unmixing[[component.index for component in self.removed]]

    @cached_property
    def maps(self) -> Array:
        return self.decomposition.mixing[:, [component.index for component in self.removed]]

    @cached_property
    def brain_filters(self) -> Array:
        """For each, the EEG along its map, less the artifacts that share its frequencies."""
        W, A, rows = self.decomposition.unmixing, self.decomposition.mixing, []
        for own, pattern in zip(self.removed, self.maps.T, strict=True):
            in_the_way = [kind for kind in ARTIFACTS if own.label in FAST or kind not in FAST]
            others = [c.index for c in self.components if c is own or c.label in in_the_way]
            along = pattern / (pattern @ pattern)
            rows.append(along - along @ A[:, others] @ W[others])
        return np.array(rows)

    @cached_property
    def blink_filter(self) -> Array | None:
        """That of the source which shows the blinks best, or None if they are of no concern."""
        heights = self.decomposition.unmixing @ self.prepared.blink_map
        if not heights.any() or all(component.label != "eye" for component in self.removed):
            return None
        return self.decomposition.unmixing[np.abs(heights).argmax()]

    def blinks(self, x: Array, rate: float, joins: Array) -> Array:
        """Return the blinks in what `blink_filter` gives."""
        return blinks_in(closed(x, joins) / (self.blink_filter @ self.prepared.blink_map), rate)

    def artifact(
        self,
        k: int,
        signal: Array,
        brain: Array,
        rate: float,
        joins: Array,
        ecg_beats: Array,
        blinks: Array,
    ) -> tuple[Array, Array]:
        """Return the artifact in the k-th source, and flags for where something was put back."""
        component, head, thresholds = self.removed[k], self.prepared.head, self.prepared.thresholds
        unmixed = head.unmixes_eyes and head.eye_fit(self.maps[:, k]) > thresholds.eye_field
        source = Source(
            signal, brain, rate, joins, thresholds, ecg_beats, blinks, component.throughout, unmixed
        )
        estimate = KINDS[component.label].estimate(source)
        if component.label == "eye" and "muscle" in self.artifacts:
            # The forehead's muscles lie over the eyes, and often share their component.
            bursts = muscle.estimate(replace(source, signal=signal - estimate.seen), steady=False)
            estimate = estimate._replace(seen=estimate.seen + bursts.seen)
        return checked(estimate, source)

    def mostly_brain(self, ecg_beats: Array) -> Iterator[int]:
        """Yield the components that a projection should leave alone, judged on the excerpt."""
        prepared, rate, seams = self.prepared, self.prepared.excerpt.rate, self.prepared.seams
        wide = prepared.wide[:, prepared.sound]

        def filtered(rows: Array) -> Array:
            return (rows.astype(wide.dtype) @ wide).astype(np.float64)

        blinks = NONE
        if self.blink_filter is not None:
            blinks = self.blinks(filtered(self.blink_filter), rate, seams)
        signals, brains = filtered(self.filters), filtered(self.brain_filters)
        for k, component in enumerate(self.removed):
            found = self.artifact(k, signals[k], brains[k], rate, seams, ecg_beats, blinks)[0]
            parts = closed(np.array([found, signals[k] - found, brains[k]]), seams)
            artifact, leak, brain = band(parts, rate, 1, None if component.label == "line" else 45)
            present = np.mean(local_power(artifact, rate, 0.5) > leak.var())
            costly = leak.var() > 2 * prepared.thresholds.max_brain_loss * np.var(leak + brain)
            if leak.var() > artifact.var() or (present < RARE and costly):
                yield component.index
