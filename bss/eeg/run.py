"""The copy of a recording that a cleaning changes in place."""

import shutil
from dataclasses import dataclass, replace
from math import prod
from os import PathLike
from pathlib import Path

import mne
import numpy as np

from bss.arrays import Mask, Real
from bss.eeg.channels import Channels, describe
from bss.eeg.formats import mne_warnings
from bss.eeg.preprocessing.holes import Holes
from bss.eeg.preprocessing.orientation import facing_forwards
from bss.eeg.preprocessing.preparation import MARKED, Prepared, prepare
from bss.eeg.preprocessing.validation import check, require_recording
from bss.eeg.recording import Recording, samples_of, shape_of
from bss.eeg.repairs.marks import annotate
from bss.eeg.repairs.noisy_channels import noisy_channels
from bss.eeg.repairs.record import Repair
from bss.eeg.repairs.stages import Repaired, repair
from bss.eeg.saved import Signature
from bss.eeg.setup import Setup
from bss.errors import InputError

DISK_MARGIN = 1.1  # times the size of a memory map must be free


@dataclass(frozen=True, eq=False)
class Run:
    recording: Recording
    channels: Channels
    holes: Holes
    losses: tuple[str, ...]  # of which MNE warned while it read the samples
    as_loaded: Signature
    baselines: Real | None  # of epochs: the mean of each one's, as epochs x channels x 1

    @classmethod
    def load(
        cls, recording: Recording, setup: Setup, memmap: str | PathLike[str] | None = None
    ) -> "Run":
        require_recording(recording)
        channels = describe(recording.info, setup.channels, setup.montage)
        check(recording, channels)
        with mne_warnings.losses() as losses:
            recording = recording.copy().load_data(**_on_disk(recording, memmap))
        check(recording, channels)  # loading may have dropped epochs
        holes = Holes.fill(recording, channels)
        with np.errstate(invalid="ignore"):  # a bad channel may hold infinities
            signature = Signature.of(recording, channels.select(channels.of_type("eeg")).names)
            baselines = _baselines(recording)
        return cls(recording, channels, holes, tuple(losses), signature, baselines)

    @property
    def data(self) -> Real:
        return samples_of(self.recording)

    def signature(self, names: list[str]) -> Signature:
        deviations = self.as_loaded.deviations
        return replace(self.as_loaded, deviations={name: deviations[name] for name in names})

    def prepared(self, setup: Setup, use: list[str] | None = None) -> Prepared:
        """Find the bad channels, unless an earlier fit has settled which to `use`."""
        prepared = prepare(self.recording, self.channels, setup.thresholds, use, self.holes.joins)
        if use is not None:
            found = prepared.unused.items()
            unused = {
                n: why if why == MARKED else setup.bad_channels.get(n, why) for n, why in found
            }
            prepared = replace(prepared, unused=unused)
        elif "bad channel" in setup.artifacts and (noisy := noisy_channels(prepared)):
            prepared = prepared.without(noisy)
        return facing_forwards(prepared)

    def repaired(self, setup: Setup, use: list[str] | None = None) -> Repaired:
        """Run the stages that come before the ICA."""
        return repair(self.data, self.prepared(setup, use), setup, self.recording.info["line_freq"])

    def close(self, bad: list[str], repairs: list[Repair]) -> None:
        """Give the recording its holes and baselines back, and the marks of the cleaning."""
        recording = self.recording
        self.holes.put_back(recording)
        if self.baselines is not None and (changed := _baselines(recording)) is not None:
            with np.errstate(invalid="ignore"):
                self.data[...] -= np.nan_to_num(changed - self.baselines)
        marked = recording.info["bads"]
        recording.info["bads"] = [*marked, *(name for name in bad if name not in marked)]
        if isinstance(recording, mne.io.BaseRaw):
            annotate(recording, repairs)


def _baselines(recording: Recording) -> Real | None:
    if not isinstance(recording, mne.BaseEpochs) or recording.baseline is None:
        return None
    first, last = recording.baseline
    within: Mask = (recording.times >= first) & (recording.times <= last)
    return samples_of(recording)[..., within].mean(axis=-1, keepdims=True) if within.any() else None


def _on_disk(recording: Recording, memmap: str | PathLike[str] | None) -> dict[str, Path]:
    """Return the options that make MNE load a recording into a file."""
    if memmap is None or recording.preload or not isinstance(recording, mne.io.BaseRaw):
        return {}
    path = Path(memmap)
    needed = np.dtype(np.float64).itemsize * prod(shape_of(recording))
    if path.exists():
        raise InputError(f"{path} exists. Give memmap the name of a new file.")
    # A memory map answers a full disk by killing the process.
    if shutil.disk_usage(path.parent).free < DISK_MARGIN * needed:
        raise InputError(
            f"This recording needs {needed / 1e9:.1f} GB of scratch space where the results go, "
            "and there is less. Make room, or write to another disk."
        )
    return {"memmap": path}
