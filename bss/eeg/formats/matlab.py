"""The fields of a .set file: its variables, or those of its one struct, EEG.

MNE reads these files, but cannot change a few fields and keep all the others as they are.
"""

import itertools
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from bss.arrays import Array
from bss.eeg.formats import mat5
from bss.eeg.formats.mat5 import EMPTY, Item

STRUCT = "EEG"
REFERENCES = "#refs#"  # the group that holds the values in arrays of structs


class Hdf5:
    """MATLAB's format 7.3. Arrays are stored transposed, and text as UTF-16 code units."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def get(self, name: str) -> Array:
        with _open(self.path) as file:
            return _group(file)[name][()].T

    def text(self, name: str) -> str | None:
        with _open(self.path) as file:
            field = _group(file).get(name)
            if field is None or field.attrs.get("MATLAB_class") != b"char":
                return None
            lines = [] if "MATLAB_empty" in field.attrs else field[()].T.astype("<u2")
            return "\n".join(line.tobytes().decode("utf-16-le", "replace") for line in lines)

    def size(self, name: str) -> int:
        """Return how many items a field has; 0 if there is no such field."""
        with _open(self.path) as file:
            field = _group(file).get(name)
            if field is None or "MATLAB_empty" in field.attrs:
                return 0
            if hasattr(field, "size"):
                return int(field.size)
            # Each field of several structs is a bare list of references, one to each struct's.
            lists = (it for it in field.values() if "MATLAB_class" not in it.attrs)
            return next((int(it.size) for it in lists), 1)

    def save(self, path: Path, changes: dict[str, Any]) -> None:
        with _open(shutil.copyfile(self.path, path), "r+") as file:
            fields = _group(file)
            for name in changes.keys() & fields.keys():
                _store(fields, name, changes[name])

    def append(self, name: str, items: list[Item], defaults: Item) -> None:
        """Lengthen an array of structs, in the file. `defaults` fill fields that are new to it."""
        count = self.size(name)
        with _open(self.path, "r+") as file:
            fields, pool = _group(file), file.require_group(REFERENCES)
            names = (it for it in map("bss{}".format, itertools.count()) if it not in pool)

            def kept(value: Any) -> Any:
                """Return a reference to a value, or to an object of the file."""
                if isinstance(value, str | np.ndarray):
                    return _create(pool, next(names), value).ref
                pool[next(names)] = value
                return value.ref

            columns = {
                key: [kept(old)] if "MATLAB_class" in old.attrs else list(old[()].ravel())
                for key, old in (_in_order(fields[name]) if count else ())
            }
            for key in items[0]:
                if key not in columns:
                    columns[key] = [kept(defaults.get(key, EMPTY)) for _ in range(count)]
            for key, column in columns.items():
                column += [kept(item.get(key, EMPTY)) for item in items]
            _store_structs(fields, name, columns)


def fields_of(path: Path) -> mat5.Fields | Hdf5:
    major, _ = scipy.io.matlab.matfile_version(path, appendmat=False)
    return Hdf5(path) if major == 2 else mat5.Fields(path, STRUCT)


def _open(path: Path, mode: str = "r") -> Any:
    import h5py

    return h5py.File(path, mode)


def _group(file: Any) -> Any:
    return file.get(STRUCT, file)


def _in_order(struct: Any) -> list[tuple[str, Any]]:
    """Return a struct's fields in MATLAB's order. HDF5's is by name."""
    stated = [letters.tobytes().decode() for letters in struct.attrs.get("MATLAB_fields", ())]
    return [(key, struct[key]) for key in dict.fromkeys([*stated, *struct])]


def _store(fields: Any, name: str, value: str | Array) -> None:
    """Store text, an empty array, or floats of the shape that the field has."""
    if not isinstance(value, str) and value.size and value.dtype == fields[name].dtype:
        fields[name][...] = value.T
    else:
        del fields[name]
        _create(fields, name, value)


def _store_structs(fields: Any, name: str, columns: dict[str, list[Any]]) -> None:
    """Store an array of structs, from the references to each field's values."""
    import h5py

    if name in fields:
        del fields[name]
    group = fields.create_group(name)
    for key, column in columns.items():
        if len(column) == 1:  # a single struct holds its values itself
            group[key] = fields.file[column[0]]
        else:
            group.create_dataset(key, data=np.array(column, h5py.ref_dtype)[:, None])
    spelt = np.empty(len(columns), h5py.vlen_dtype("S1"))
    for k, key in enumerate(columns):
        spelt[k] = np.frombuffer(key.encode(), "S1")
    group.attrs.update(MATLAB_class=np.bytes_("struct"), MATLAB_fields=spelt)


def _create(fields: Any, name: str, value: str | Array) -> Any:
    if isinstance(value, str):
        stored = np.frombuffer(value.encode("utf-16-le"), "<u2")[:, None]
        attributes = {"MATLAB_class": np.bytes_("char"), "MATLAB_int_decode": np.int32(2)}
    elif value.size:
        stored = value.T
        attributes = {"MATLAB_class": np.bytes_("single" if value.itemsize == 4 else "double")}
    else:
        stored = np.array(value.shape, "<u8")
        attributes = {"MATLAB_class": np.bytes_("double"), "MATLAB_empty": np.uint8(1)}
    dataset = fields.create_dataset(name, data=stored)
    dataset.attrs.update(attributes)
    return dataset
