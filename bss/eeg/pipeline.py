"""Cleaning from end to end: prepare, decompose, label, remove, measure."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import mne
import numpy as np

from bss.arrays import Array
from bss.eeg import saved
from bss.eeg.channels import Channels, Montage, describe, listed
from bss.eeg.components import ARTIFACTS, Component
from bss.eeg.decomposition import Decomposition, decompose
from bss.eeg.effect import Effect, measure
from bss.eeg.excerpt import Recording, samples_of
from bss.eeg.labels import label
from bss.eeg.preparation import Prepared, check, prepare
from bss.eeg.removal import Removal
from bss.errors import InputError

MNE_LABELS = {"eye": "eog", "heart": "ecg", "line": "line_noise", "channel noise": "ch_noise"}


@dataclass(frozen=True, eq=False, repr=False)
class Cleaned:
    """A cleaned recording, and the account of what was done to it."""

    recording: Recording
    components: list[Component]
    effect: Effect
    remove: str
    channels: Channels  # all of the recording's
    decomposition: Decomposition
    prepared: Prepared  # the filtered excerpt before cleaning
    after: Array  # and after
    blinks: Array  # their samples in the excerpt
    signature: saved.Signature

    @property
    def raw(self) -> mne.io.BaseRaw:
        if not isinstance(self.recording, mne.io.BaseRaw):
            raise AttributeError("Epochs were cleaned, so the result is in .epochs.")
        return self.recording

    @property
    def epochs(self) -> mne.BaseEpochs:
        if not isinstance(self.recording, mne.BaseEpochs):
            raise AttributeError("A continuous recording was cleaned, so the result is in .raw.")
        return self.recording

    @property
    def removed(self) -> list[Component]:
        return [component for component in self.components if component.removed]

    @property
    def bad_channels(self) -> dict[str, str]:
        """The EEG channels that were left out and passed through, with the reason for each."""
        return self.prepared.bad_channels

    def to_mne(self) -> Any:
        """Return an `mne.preprocessing.ICA`, whose `apply` takes the removed components whole."""
        ica = self.decomposition.to_mne(self.recording.info["sfreq"])
        ica.current_fit = "raw" if isinstance(self.recording, mne.io.BaseRaw) else "epochs"
        ica.n_samples_ = int(self.prepared.sound.sum())
        ica.exclude = [component.index for component in self.removed]
        for component in self.components:
            name = MNE_LABELS.get(component.label, component.label)
            ica.labels_.setdefault(name, []).append(component.index)
        return ica

    def save_components(self, path: str | PathLike[str]) -> None:
        """Write NAME_components.tsv, and NAME-ica.fif beside it, for `clean(components=path)`."""
        method = self.decomposition.method
        saved.write(Path(path), self.to_mne(), self.components, self.signature, method)

    def summary(self) -> list[str]:
        """Say what was done, a sentence to a line."""
        counts = Counter(component.label for component in self.removed)
        kinds = ", ".join(f"{count} {name}" for name, count in counts.items())
        what = "Removed" if self.remove == "whole" else "Removed the artifact's share of"
        lines = [f"{what} {len(self.removed)} of {len(self.components)} components: {kinds}."]
        if not counts:
            lines = [f"None of the {len(self.components)} components was removed."]
        return [*lines, *self.effect.sentences(), *self._notes()]

    def warnings(self) -> list[str]:
        if not self.effect.blinks_remain:
            return []
        return ["Much of the blinks is left. Look for them in the report, and mark that component."]

    def _notes(self) -> Iterator[str]:
        excerpt, channels = self.prepared.excerpt, self.channels
        kept = [str(c.index) for c in self.components if c.label in ARTIFACTS and not c.removed]
        meg = channels.of_type("mag", "grad", "ref_meg")
        others = sorted(set(range(len(channels.names))) - {*meg, *channels.of_type("eeg")})
        if kept:
            yield f"Labelled as artifacts but kept (see their reasons): component {listed(kept)}."
        if excerpt.hum:
            yield f"Mains hum at {excerpt.hum} Hz was kept out of the fit, not filtered out."
        if bad := [f"{name} ({why})" for name, why in self.bad_channels.items()]:
            yield f"Bad channels, left as they were: {listed(bad)}."
        if seconds := np.sum(~self.prepared.sound) / excerpt.rate:
            yield f"{seconds:.1f} s of bad stretches were kept out of the fit."
        if not self.prepared.channels.placed.any():
            yield "Positions are unknown, so ICLabel was not used; see --channels and --montage."
        if meg:
            yield f"{len(meg)} MEG channels passed through untouched."
        if others:
            yield f"Not EEG, and passed through untouched: {listed(channels.select(others).names)}."

    def __repr__(self) -> str:
        return "\n".join(self.summary() + self.warnings())


def clean(
    recording: Recording,
    *,
    method: str | None = None,
    remove: Literal["partial", "whole"] = "partial",
    channels: Sequence[str] | None = None,
    montage: Montage = None,
    components: str | PathLike[str] | None = None,
    seed: int = 0,
    memmap: str | PathLike[str] | None = None,
) -> Cleaned:
    """Remove eye, muscle, heart, line and channel noise from MNE's Raw or Epochs, in a copy.

    Parameters
    ----------
    method
        The separation method, as in `bss.ICA`.
    remove
        `"partial"` takes only the artifact's share of a component; `"whole"` projects it out.
    channels
        The recording's names for the channels that are EEG, or a usual name for each in order.
    montage
        Electrode positions: the name of one of MNE's montages, a file, or a `DigMontage`.
    components
        A components TSV saved for this recording, to apply instead of a new fit.
    seed
        Chooses where the fit starts.
    memmap
        A new file to hold the cleaned samples instead of memory, for a Raw that is not loaded.
    """
    if not isinstance(recording, Recording):
        raise InputError(
            f"clean takes MNE's Raw or Epochs, not {type(recording).__name__}. For a file, "
            "call bss.eeg.load first."
        )
    if remove not in ("partial", "whole"):
        raise InputError(f"remove must be 'partial' or 'whole', not {remove!r}.")
    described = describe(recording.info, channels, montage)
    check(recording, described)
    with mne.use_log_level("error"):
        recording = recording.copy().load_data(**_on_disk(recording, memmap))
    check(recording, described)  # loading may have dropped epochs
    data, whole = samples_of(recording), remove == "whole"

    earlier = None if components is None else saved.read(Path(components), recording)
    prepared = prepare(recording, described, earlier.ica.ch_names if earlier else None)
    signature = saved.Signature.of(recording, prepared.channels.names)
    if earlier:
        decomposition = Decomposition.from_mne(earlier.ica, prepared.channels, earlier.method)
        found = earlier.components
    else:
        decomposition = decompose(prepared, data, method, seed)
        found = label(decomposition, prepared, *_references(data, prepared, described), whole)

    excerpt, after = prepared.excerpt, prepared.X
    if bad := [component for component in found if component.removed]:
        ecg = described.of_type("ecg")
        _remove(Removal.of(decomposition, bad, prepared, ecg, whole), recording)
        after = excerpt.take(data, prepared.picks)
    effect, blinks = measure(prepared.X, after, excerpt.rate, prepared.channels, prepared.sound)
    return Cleaned(
        recording,
        found,
        effect,
        remove,
        described,
        decomposition,
        prepared,
        after,
        blinks,
        signature,
    )


def _on_disk(recording: Recording, memmap: str | PathLike[str] | None) -> dict[str, Path]:
    """Return the options that make MNE load a recording into a file."""
    if memmap is None or recording.preload or not isinstance(recording, mne.io.BaseRaw):
        return {}
    path, needed = Path(memmap), 8 * recording.n_times * len(recording.ch_names)
    if path.exists():
        raise InputError(f"{path} exists. Give memmap the name of a new file.")
    # A memory map answers a full disk by killing the process.
    if shutil.disk_usage(path.parent).free < 1.1 * needed:
        raise InputError(
            f"This recording needs {needed / 1e9:.1f} GB of scratch space where the results go, "
            "and there is less. Make room, or write to another disk."
        )
    return {"memmap": path}


def _references(
    data: Array, prepared: Prepared, described: Channels
) -> tuple[dict[str, Array], Array]:
    """Return the EOG channels by name, and the ECG channels, at the samples of the fit."""
    eog, ecg = (
        prepared.excerpt.take(data, described.of_type(kind))[:, prepared.sound]
        for kind in ("eog", "ecg")
    )
    names = [described.names[k] for k in described.of_type("eog")]
    return dict(zip(names, eog, strict=True)), ecg


def _remove(removal: Removal, recording: Recording) -> None:
    if isinstance(recording, mne.io.BaseRaw):
        return removal.from_continuous(samples_of(recording))
    baseline, times = None, recording.times
    if recording.baseline is not None:
        baseline = (times >= recording.baseline[0]) & (times <= recording.baseline[1])
    removal.from_epochs(samples_of(recording), baseline if np.any(baseline) else None)
