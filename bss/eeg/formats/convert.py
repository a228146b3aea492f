"""Writing a recording in another format than it came in."""

from math import prod
from pathlib import Path

import mne

from bss.eeg.formats.edf_header import WIDTHS
from bss.eeg.formats.registry import BY_NAME
from bss.eeg.recording import Recording, shape_of
from bss.errors import InputError

SUFFIXES = {name: format.suffixes[0] for name, format in BY_NAME.items()}
MATLAB_LIMIT = 2**31  # bytes in one variable of a version 5 file


def check(recording: Recording, format: str) -> None:
    if isinstance(recording, mne.BaseEpochs) and format not in ("eeglab", "fif"):
        raise InputError(f"Epochs cannot be written as {format}. Choose eeglab or fif.")
    if format != "fif" and "meg" in recording:
        raise InputError(f"MEG channels cannot be written as {format}. Choose fif.")
    if format == "eeglab" and 4 * prod(shape_of(recording)) > MATLAB_LIMIT:
        raise InputError("A .set file holds 2 GB of samples, and this is more. Choose fif.")
    for name in recording.ch_names:
        if format in ("edf", "bdf", "fif") and not name.isascii():
            raise InputError(
                f"{format} allows only ASCII names, not {name!r}. Choose brainvision or eeglab."
            )
        if format in ("edf", "bdf") and len(name) > WIDTHS["label"]:
            raise InputError(f"{format} allows names of 16 characters, not {name!r}. Choose fif.")
    date = recording.info["meas_date"]
    if format == "fif" and date and abs(date.timestamp()) >= 2**31:
        raise InputError(f"fif holds dates from 1902 to 2037, not {date:%Y}. Choose brainvision.")


def write(recording: Recording, format: str, path: Path) -> None:
    """Write it. A `SeparationWarning` tells of whatever the format cannot hold."""
    BY_NAME[format].write(recording, path)
