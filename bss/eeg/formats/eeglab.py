"""EEGLAB. The .set file is copied, unless it holds the samples or must name another .fdt."""

import shutil
from collections.abc import Sequence
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import mne
import numpy as np

from bss.arrays import Array
from bss.eeg.formats import matlab
from bss.eeg.formats.source import BLOCK, Source, companion, truncated
from bss.eeg.recording import Recording, samples_of, shape_of
from bss.eeg.units import MICROVOLT


def read(path: Path) -> Source:
    fields = matlab.fields_of(path)
    shape = [int(fields.get(name).item()) for name in ("nbchan", "pnts", "trials")]
    data_file = fields.text("data")
    files = [path, companion(path, data_file)] if data_file else [path]
    if data_file and files[1].stat().st_size < 4 * prod(shape):
        raise truncated(files[1], str(4 * prod(shape)))
    reader = mne.io.read_raw_eeglab if shape[2] == 1 else mne.io.read_epochs_eeglab
    return Source(reader(path), files, partial(_write, files))


def _write(files: list[Path], cleaned: Recording, rows: Sequence[int], path: Path) -> None:
    changes: dict[str, Any] = {}
    fields = matlab.fields_of(files[0])
    if data_file := fields.text("data"):
        data = shutil.copyfile(files[1], path.with_suffix(".fdt"))
        n_epochs, n_channels, n_times = shape_of(cleaned)
        shape = n_channels, n_times, n_epochs
        _replace(np.memmap(data, "<f4", "r+", shape=shape, order="F"), cleaned, list(rows))
        if data_file != data.name:
            changes = {"data": data.name, "datfile": data.name, "filename": path.name}
    elif rows:
        changes = {"data": fields.get("data")}
        _replace(np.atleast_3d(changes["data"]), cleaned, list(rows))
    if rows and fields.is_filled("icaact"):
        changes["icaact"] = np.empty((0, 0))  # stale now; EEGLAB computes it again
    if changes:
        fields.save(path, changes)
    else:
        shutil.copyfile(files[0], path)


def _replace(stored: Array, cleaned: Recording, rows: list[int]) -> None:
    """`stored` is channels x times x epochs."""
    for epoch, values in enumerate(samples_of(cleaned)):
        for start in range(0, stored.shape[1], BLOCK):
            span = slice(start, start + BLOCK)
            stored[rows, span, epoch] = values[rows, span] / MICROVOLT
