"""Reading recordings, and writing them back with nothing changed but the cleaned samples."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import mne

from bss.eeg.channels import Montage, describe
from bss.eeg.formats import brainvision, edf, eeglab, fif, headset
from bss.eeg.formats.source import Source
from bss.eeg.recording import Recording
from bss.errors import InputError

READERS = {
    ".edf": edf.read,
    ".bdf": edf.read,
    ".vhdr": brainvision.read,
    ".set": eeglab.read,
    ".fif": fif.read,
    ".fif.gz": fif.read,
}
HEADERS = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}


def split_name(path: Path) -> tuple[str, str]:
    """Return a file's name without its format's suffix, and that suffix in lower case."""
    suffix = ".fif.gz" if path.name.lower().endswith(".fif.gz") else path.suffix.lower()
    return path.name[: len(path.name) - len(suffix)], suffix


def open_source(
    path: Path, rate: float | None = None, channels: Sequence[str] | None = None
) -> Source:
    """Open a recording. Its samples stay on disk until they are needed, if the format allows."""
    suffix = split_name(path)[1]
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    if suffix == ".dat" and path.with_suffix(".vhdr").exists():
        suffix = ".eeg"
    if suffix in HEADERS:
        header = path.with_suffix(HEADERS[suffix]).name
        raise InputError(f"{path} is only part of a recording. Give its header, {header}.")
    if suffix not in READERS:
        return headset.read(path, rate, channels)
    if READERS[suffix] is not edf.read and not path.name.endswith(suffix):
        raise InputError(f"MNE reads {path} only if its name ends in {suffix}. Rename it.")
    try:
        with mne.use_log_level("error"):
            source = READERS[suffix](path)
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # MNE raises whatever a damaged file leads to
        raise InputError(
            f"Cannot read {path}: it is truncated, damaged, or no {suffix} file "
            f"({str(error) or type(error).__name__}). Copy or export it again."
        ) from None
    stated = source.recording.info["sfreq"]
    if rate is not None and not abs(rate - stated) < 1e-3 * stated:
        raise InputError(f"{path} states its rate, {stated:g} Hz, not {rate:g}. Leave out --rate.")
    return source


def load(
    path: str | PathLike[str],
    *,
    rate: float | None = None,
    channels: Sequence[str] | None = None,
    montage: Montage = None,
) -> Recording:
    """Read a recording as MNE's Raw or Epochs, with the channels' types and positions set.

    It may be EDF, BDF, BrainVision, EEGLAB, FIF or a table. `rate` is for a table that does not
    tell its own; `channels` and `montage` are as in `clean`. Channels keep the file's names,
    unless `channels` gives them new ones.
    """
    with mne.use_log_level("error"):
        recording = open_source(Path(path), rate, channels).recording.load_data()
        found = describe(recording.info, channels, montage)
        pairs = zip(found.names, found.types, recording.get_channel_types(), strict=True)
        retyped = {name: kind for name, kind, stated in pairs if kind != stated}
        if retyped and not recording.info["projs"]:  # MNE ties projectors to types
            recording.set_channel_types(retyped, on_unit_change="ignore")
        if found.placed.any() and (montage is not None or not recording.info["dig"]):
            recording.set_montage(found.montage(), on_missing="ignore")
        if found.aliases != found.names:
            recording.rename_channels(dict(zip(found.names, found.aliases, strict=True)))
    return recording
