"""EEGLAB. The .set file is copied, unless it holds the samples or must name another .fdt."""

import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import mne
import numpy as np
from scipy.io import loadmat, savemat

from bss.arrays import Array
from bss.eeg.excerpt import Recording, samples_of
from bss.eeg.formats.source import Source, companion, truncated
from bss.errors import InputError

MICROVOLT = 1e-6


class SetFile:
    """The fields of a .set file, which are its variables or those of its one struct."""

    def __init__(self, path: Path) -> None:
        try:
            content = loadmat(path, appendmat=False, mat_dtype=True)
        except NotImplementedError:
            raise InputError(
                f"{path} is a MATLAB 7.3 file. Save it from EEGLAB with 'version', '7'."
            ) from None
        self.variables = {name: value for name, value in content.items() if name[:2] != "__"}
        self.fields: Any = self.variables["EEG"][0, 0] if "EEG" in content else self.variables
        self.names = content["EEG"].dtype.names if "EEG" in content else list(self.fields)

    @property
    def data_file(self) -> str | None:
        return str(self.fields["data"][0]) if self.fields["data"].dtype.kind == "U" else None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(int(self.fields[name].item()) for name in ("nbchan", "pnts", "trials"))

    def save(self, path: Path, **changes: Any) -> None:
        for name in changes.keys() & self.names:
            self.fields[name] = changes[name]
        savemat(path, self.variables, appendmat=False, long_field_names=True)


def read(path: Path) -> Source:
    content, files = SetFile(path), [path]
    if content.data_file:
        files.append(companion(path, content.data_file))
        if files[1].stat().st_size < (expected := 4 * int(np.prod(content.shape))):
            raise truncated(files[1], str(expected))
    reader = mne.io.read_raw_eeglab if content.shape[2] == 1 else mne.io.read_epochs_eeglab
    return Source(reader(path), files, partial(_write, files))


def _write(files: list[Path], cleaned: Recording, rows: Sequence[int], path: Path) -> None:
    content, data = SetFile(files[0]), path.with_suffix(".fdt")
    changes: dict[str, Any] = {}
    if content.data_file:
        shutil.copyfile(files[1], data)
        _replace(np.memmap(data, "<f4", "r+", shape=content.shape, order="F"), cleaned, list(rows))
        if content.data_file != data.name:
            changes = {"data": data.name, "datfile": data.name, "filename": path.name}
    elif rows:
        _replace(np.atleast_3d(content.fields["data"]), cleaned, list(rows))
        changes = {"data": content.fields["data"]}
    if rows and "icaact" in content.names and content.fields["icaact"].size:
        changes["icaact"] = np.empty((0, 0))  # stale now; EEGLAB computes it again
    if changes:
        content.save(path, **changes)
    else:
        shutil.copyfile(files[0], path)


def _replace(stored: Array, cleaned: Recording, rows: list[int]) -> None:
    """`stored` is channels x times x epochs."""
    for epoch, values in enumerate(samples_of(cleaned)):
        for start in range(0, stored.shape[1], 8192):
            span = slice(start, start + 8192)
            stored[rows, span, epoch] = values[rows, span] / MICROVOLT
