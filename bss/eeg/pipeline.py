"""Cleaning from end to end: prepare, decompose, label, estimate and check, remove, measure.

Artifacts are removed as independent components, after Jung et al. (2000). The fit sees a copy
high-passed at 1 Hz, as Winkler et al. (2015) advise, and is applied to the unfiltered recording.
"""

import shutil
from collections.abc import Sequence
from math import prod
from os import PathLike
from pathlib import Path
from typing import Literal

import mne
import numpy as np

from bss.eeg import saved
from bss.eeg.channels import Montage, describe
from bss.eeg.components import ARTIFACTS, Component, chosen_artifacts
from bss.eeg.decomposition import Decomposition, decompose
from bss.eeg.formats import mne_warnings
from bss.eeg.labels import kept, label
from bss.eeg.preprocessing.holes import Holes
from bss.eeg.preprocessing.orientation import facing_forwards
from bss.eeg.preprocessing.preparation import prepare
from bss.eeg.preprocessing.validation import check
from bss.eeg.recording import Recording, samples_of, shape_of
from bss.eeg.removal.effect import measure
from bss.eeg.removal.estimation import ArtifactEstimator
from bss.eeg.removal.subtraction import Removal
from bss.eeg.result import Cleaned
from bss.eeg.thresholds import Thresholds
from bss.errors import InputError

DISK_MARGIN = 1.1  # times the size of a memory map must be free


def clean(
    recording: Recording,
    *,
    method: str | None = None,
    remove: Literal["partial", "whole"] = "partial",
    artifacts: str | Sequence[str] | None = None,
    strength: Literal["default", "strong"] | None = None,
    thresholds: Thresholds | None = None,
    channels: Sequence[str] | None = None,
    montage: Montage = None,
    components: str | PathLike[str] | None = None,
    seed: int = 0,
    memmap: str | PathLike[str] | None = None,
) -> Cleaned:
    """Remove eye, muscle, heart, line and channel noise from MNE's Raw or Epochs, in a copy.

    Parameters
    ----------
    recording : mne.io.Raw or mne.Epochs
        It is left as it is.
    method : str or None
        The separation method, as in `bss.ICA`.
    remove : {"partial", "whole"}
        `"partial"` takes only the artifact's share of a component; `"whole"` projects it out.
    artifacts : str, list of str, or None
        The kinds to remove, from `"eye"`, `"muscle"`, `"heart"`, `"line"` and `"channel"`, as a
        list or with commas between. By default, all.
    strength : {"default", "strong"} or None
        How much the repair of bursts takes.
    thresholds : Thresholds or None
        How much evidence to ask for, such as `Thresholds(eye_field=0.95)`.
    channels : list of str, or None
        The recording's names for the channels that are EEG, or a usual name for each in order.
    montage : str, path, DigMontage or None
        Electrode positions: the name of one of MNE's montages, a file, or a `DigMontage`.
    components : str, path or None
        A components TSV saved for this recording, to apply instead of a new fit.
    seed : int
        Chooses where the fit starts.
    memmap : str, path or None
        A new file to hold the cleaned samples instead of memory, for a Raw that is not loaded.

    Returns
    -------
    Cleaned

    References
    ----------
    Jung, Makeig, Humphries, Lee, McKeown, Iragui and Sejnowski (2000). Removing
    electroencephalographic artifacts by blind source separation. Psychophysiology 37(2).

    Castellanos and Makarov (2006). Recovering EEG brain signals: artifact suppression with
    wavelet enhanced independent component analysis. Journal of Neuroscience Methods 158(2).

    Winkler, Debener, Müller and Tangermann (2015). On the influence of high-pass filtering on
    ICA-based artifact reduction in EEG-ERP. Proc. IEEE EMBC.

    Pion-Tonachini, Kreutz-Delgado and Makeig (2019). ICLabel: an automated
    electroencephalographic independent component classifier, dataset, and website. NeuroImage
    198.

    Examples
    --------
    >>> from bss.eeg import simulate
    >>> cleaned = clean(simulate(6, seconds=30).raw, artifacts="eye")
    >>> {component.label for component in cleaned.removed}
    {'eye'}
    >>> cleaned.effect.blinks_gone > 0.8
    True
    """
    if not isinstance(recording, Recording):
        raise InputError(
            f"clean takes MNE's Raw or Epochs, not {type(recording).__name__}. For a file, "
            "call bss.eeg.load first."
        )
    if remove not in ("partial", "whole"):
        raise InputError(f"remove must be 'partial' or 'whole', not {remove!r}.")
    if strength not in (None, "default", "strong"):
        raise InputError(f"strength must be 'default' or 'strong', not {strength!r}.")
    kinds = chosen_artifacts(artifacts)
    thresholds = thresholds or Thresholds()
    if not isinstance(thresholds, Thresholds):
        raise InputError(f"thresholds must be a bss.eeg.Thresholds, not {thresholds!r}.")
    described = describe(recording.info, channels, montage)
    check(recording, described)
    with mne_warnings.losses() as losses:
        recording = recording.copy().load_data(**_on_disk(recording, memmap))
    check(recording, described)  # loading may have dropped epochs
    data = samples_of(recording)
    whole = remove == "whole"
    holes = Holes.fill(recording, described)

    earlier = None if components is None else saved.read(Path(components), recording)
    use = earlier.ica.ch_names if earlier else None
    prepared = facing_forwards(prepare(recording, described, thresholds, use, holes.joins))
    signature = saved.Signature.of(recording, prepared.channels.names)
    if earlier:
        decomposition = Decomposition.from_mne(
            earlier.ica, prepared.channels, earlier.offsets, earlier.method
        )
        labelled = earlier.components
    else:
        decomposition = decompose(prepared, data, method, seed)
        labelled = label(decomposition, prepared, data, described, whole)
    labelled = [_unless_unchosen(component, kinds) for component in labelled]

    after, put_back = prepared.X, 0.0
    if any(component.removed for component in labelled):
        estimator = ArtifactEstimator(decomposition, labelled, prepared, kinds)
        put_back = Removal(estimator, described.of_type("ecg"), whole).apply(recording)
        after = prepared.excerpt.take(data, prepared.picks)
    holes.put_back(recording)
    recording.info["bads"] = [
        *recording.info["bads"],
        *(name for name in prepared.bad_channels if name not in recording.info["bads"]),
    ]
    remarks = (earlier.remarks if earlier else ()) + holes.remarks(recording.info["sfreq"])
    return Cleaned(
        recording=recording,
        components=labelled,
        effect=measure(prepared, after, put_back),
        remove=remove,
        artifacts=kinds,
        channels=described,
        decomposition=decomposition,
        prepared=prepared,
        before=prepared.X,
        after=after,
        changed_rows=prepared.picks if any(c.removed for c in labelled) else [],
        strength=strength or "default",
        signature=signature,
        remarks=remarks,
        file_warnings=tuple(losses),
    )


def _unless_unchosen(component: Component, kinds: Sequence[str]) -> Component:
    if component.removed and component.label in ARTIFACTS and component.label not in kinds:
        return kept(component, "that kind of artifact was not chosen")
    return component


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
