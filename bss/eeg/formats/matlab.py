"""The fields of a .set file: its variables, or those of its one struct, EEG.

MNE reads these files, but cannot change a few fields and keep all the others as they are.
"""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from bss.arrays import Array


class Classic:
    """MATLAB's formats up to 7, which are read and saved whole."""

    def __init__(self, path: Path) -> None:
        content = scipy.io.loadmat(path, appendmat=False, mat_dtype=True)
        self.variables = {name: value for name, value in content.items() if name[:2] != "__"}
        self.fields: Any = content["EEG"][0, 0] if "EEG" in content else self.variables
        self.names = content["EEG"].dtype.names if "EEG" in content else list(self.fields)

    def get(self, name: str) -> Array:
        return self.fields[name]

    def text(self, name: str) -> str | None:
        return str(self.fields[name][0]) if self.fields[name].dtype.kind == "U" else None

    def is_filled(self, name: str) -> bool:
        return name in self.names and self.fields[name].size > 0

    def save(self, path: Path, changes: dict[str, Any]) -> None:
        for name in changes.keys() & self.names:
            self.fields[name] = changes[name]
        scipy.io.savemat(path, self.variables, appendmat=False, long_field_names=True)


class Hdf5:
    """MATLAB's format 7.3. Arrays are stored transposed, and text as UTF-16 code units."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def get(self, name: str) -> Array:
        with _open(self.path) as file:
            return _group(file)[name][()].T

    def text(self, name: str) -> str | None:
        with _open(self.path) as file:
            field = _group(file)[name]
            is_text = field.attrs["MATLAB_class"] == b"char"
            return field[()].astype("<u2").tobytes().decode("utf-16-le") if is_text else None

    def is_filled(self, name: str) -> bool:
        with _open(self.path) as file:
            return name in _group(file) and "MATLAB_empty" not in _group(file)[name].attrs

    def save(self, path: Path, changes: dict[str, Any]) -> None:
        with _open(shutil.copyfile(self.path, path), "r+") as file:
            fields = _group(file)
            for name in changes.keys() & fields.keys():
                _store(fields, name, changes[name])


def fields_of(path: Path) -> Classic | Hdf5:
    major, _ = scipy.io.matlab.matfile_version(path, appendmat=False)
    return Hdf5(path) if major == 2 else Classic(path)


def _open(path: Path, mode: str = "r") -> Any:
    import h5py

    return h5py.File(path, mode)


def _group(file: Any) -> Any:
    return file.get("EEG", file)


def _store(fields: Any, name: str, value: str | Array) -> None:
    """Store text, an empty array, or an array of the shape that the field has."""
    if isinstance(value, str):
        stored = np.frombuffer(value.encode("utf-16-le"), "<u2")[:, None]
        attributes = {"MATLAB_class": np.bytes_("char"), "MATLAB_int_decode": np.int32(2)}
    elif value.size:
        fields[name][...] = value.T
        return
    else:
        stored = np.array(value.shape, "<u8")
        attributes = {"MATLAB_class": np.bytes_("double"), "MATLAB_empty": np.uint8(1)}
    del fields[name]
    fields.create_dataset(name, data=stored).attrs.update(attributes)
