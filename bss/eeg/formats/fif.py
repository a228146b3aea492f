"""FIF, which MNE writes as it reads it."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import mne

from bss.eeg.formats.source import Source, truncated
from bss.eeg.recording import Recording


def read(path: Path) -> Source:
    # MNE reads a cut file as far as it goes, and only warns of it.
    with warnings.catch_warnings(record=True) as caught, mne.use_log_level("warning"):
        warnings.simplefilter("always")
        with mne.utils.catch_logging():
            if mne.what(path) == "epochs":
                recording = mne.read_epochs(path, proj=False, verbose="warning")
            else:
                recording = mne.io.read_raw_fif(path, allow_maxshield="yes", verbose="warning")
    if any("Invalid tag" in str(warning.message) for warning in caught):
        raise truncated(path, "more")
    return Source(recording, [path, *map(Path, getattr(recording, "filenames", [])[1:])], write)


def write(cleaned: Recording, rows: Sequence[int], path: Path) -> None:
    # Single precision holds 16-bit samples exactly, but neither 32-bit ones nor doubles.
    exact = getattr(cleaned, "orig_format", "double") in ("short", "single")
    cleaned.save(path, fmt="single" if exact else "double", verbose="error")
