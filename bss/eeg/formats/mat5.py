"""MATLAB's formats 5 to 7 as bytes, so that one field can change and every other stays.

SciPy reads function handles and objects, but cannot write them back. A file is a header and a run
of elements, each a type, a size and content. A variable is a matrix element, perhaps compressed,
which holds more elements: flags, dimensions, name and values. A struct's values are matrices.
"""

import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import numpy as np
import scipy

from bss.arrays import Array

HEADER, SUBSYSTEM = 128, 116  # the header's size, and where it points to the objects' data
INT8, INT32, UINT32, MATRIX, COMPRESSED, UTF8 = 1, 5, 6, 14, 15, 16
STRUCT, CHAR, OPAQUE = 2, 4, 17  # classes of matrix
FLOATS = {4: (7, 7), 8: (6, 9)}  # the class and the type of element, by the bytes in a number
ENOUGH_FOR_A_NAME = 1024  # bytes of a compressed variable
EMPTY = np.empty((0, 0))
Item = dict[str, str | Array]  # one of an array of structs


@dataclass(frozen=True)
class Element:
    kind: int
    content: memoryview
    whole: memoryview  # with its tag and padding


class Fields:
    """A file's variables, or the fields of its struct of that name."""

    def __init__(self, path: Path, struct_name: str) -> None:
        self.path, content = path, memoryview(path.read_bytes())
        self.header = bytes(content[:HEADER])
        self.order = "<" if self.header.endswith(b"IM") else ">"
        self.variables = list(self._elements(content[HEADER:]))
        self.matrices, self.names = self.variables, list(map(self._name, self.variables))
        # Where the struct is among the variables, and its elements before the first field.
        self.struct: tuple[int, list[Element]] | None = None
        if struct_name in self.names:
            self._enter(self.names.index(struct_name))

    def get(self, name: str) -> Array:
        if not (parts := self._parts(self.matrices[self.names.index(name)])):
            return np.empty((0, 0))
        flags, dimensions, _, *values = (part.whole for part in parts)
        matrix = self._pack(MATRIX, flags, dimensions, self._pack(INT8, b"x"), *values)
        return scipy.io.loadmat(BytesIO(self.header + matrix), mat_dtype=True)["x"]

    def text(self, name: str) -> str | None:
        parts = self._opening(name)
        return "\n".join(self.get(name)) if parts and self._class(parts) == CHAR else None

    def size(self, name: str) -> int:
        """Return how many items a field has; 0 if there is no such field."""
        if not (parts := self._opening(name)):
            return 0
        if self._class(parts) == OPAQUE:
            return 1
        return int(np.frombuffer(parts[1].content, self.order + "i4").prod())

    def save(self, path: Path, changes: dict[str, str | Array]) -> None:
        stored: list[bytes | memoryview] = [
            self._matrix("" if self.struct else name, changes[name])
            if name in changes
            else matrix.whole
            for name, matrix in zip(self.names, self.matrices, strict=True)
        ]
        self._write(path, stored)

    def append(self, name: str, items: list[Item], defaults: Item) -> None:
        """Lengthen an array of structs, in the file. `defaults` fill fields that are new to it."""
        parts = self._parts(self.matrices[self.names.index(name)]) if self.size(name) else []
        old, values = self._field_names(parts) if parts else [], [part.whole for part in parts[5:]]
        new = [field for field in items[0] if field not in old]
        cells: list[bytes | memoryview] = []
        for k in range(self.size(name)):
            cells += values[k * len(old) : (k + 1) * len(old)]
            cells += (self._matrix("", defaults.get(field, EMPTY)) for field in new)
        cells += (self._matrix("", item.get(field, EMPTY)) for item in items for field in old + new)
        count = self.size(name) + len(items)
        opening = self._opening_for(STRUCT, [1, count], "" if self.struct else name)
        array = self._pack(MATRIX, *opening, self._pack_names(old + new), *cells)
        pairs = zip(self.names, self.matrices, strict=True)
        stored = [array if own == name else matrix.whole for own, matrix in pairs]
        added = [] if name in self.names else [name]
        self._write(self.path, stored + [array] * len(added), added)

    def _write(
        self, path: Path, stored: list[bytes | memoryview], added: Sequence[str] = ()
    ) -> None:
        """Write a matrix for each name, and for any that are added."""
        if self.struct:
            place, parts = self.struct
            opening: list[bytes | memoryview] = [part.whole for part in parts]
            if added:
                opening[3:] = [self._pack_names([*self.names, *added])]
            changed = self._pack(MATRIX, *opening, *stored)
            stored = [variable.whole for variable in self.variables]
            stored[place] = changed
        with path.open("wb") as file:
            file.writelines([self._header_for(stored), *stored])

    def _header_for(self, stored: list[bytes | memoryview]) -> bytes:
        """The contents of objects are in a variable of their own, which the header points to."""
        header, old, new = bytearray(self.header), HEADER, HEADER
        (subsystem,) = struct.unpack_from(self.order + "Q", header, SUBSYSTEM)
        for before, after in zip(self.variables, stored, strict=False):
            if old == subsystem:
                struct.pack_into(self.order + "Q", header, SUBSYSTEM, new)
            old, new = old + len(before.whole), new + len(after)
        return bytes(header)

    def _enter(self, place: int) -> None:
        parts = self._parts(self.variables[place])
        if self._class(parts) != STRUCT:
            raise ValueError(f"{self.names[place]} is no struct")
        self.names = self._field_names(parts)
        self.struct, self.matrices = (place, parts[:5]), parts[5:]
        if len(self.matrices) != len(self.names):
            raise ValueError("it holds several data sets")

    def _field_names(self, parts: list[Element]) -> list[str]:
        (length,) = struct.unpack(self.order + "i", parts[3].content)
        names = struct.iter_unpack(f"{length}s", parts[4].content)
        return [name.partition(b"\0")[0].decode("latin-1") for (name,) in names]

    def _pack_names(self, names: list[str]) -> bytes:
        length = max(map(len, names)) + 1
        padded = (name.encode("latin-1").ljust(length, b"\0") for name in names)
        # MATLAB expects the length inside its tag.
        return struct.pack(self.order + "Ii", 4 << 16 | INT32, length) + self._pack(INT8, *padded)

    def _elements(self, content: memoryview, cut: bool = False) -> Iterator[Element]:
        while len(content) >= 8:
            kind, size = struct.unpack_from(self.order + "II", content)
            start, end = 8, 8 + size + (0 if kind == COMPRESSED else -size % 8)
            if kind >> 16:  # up to four bytes are stored inside the tag
                kind, size, start, end = kind & 0xFFFF, kind >> 16, 4, 8
            if start + size > len(content) and not cut:
                raise ValueError("a variable is cut short")
            yield Element(kind, content[start : start + size], content[:end])
            content = content[end:]

    def _parts(self, matrix: Element, most: int = 0) -> list[Element]:
        """Return the elements in a matrix; of a compressed one, those in the `most` first bytes."""
        content = matrix.content
        if matrix.kind == COMPRESSED:
            content = memoryview(zlib.decompressobj().decompress(content, most))[8:]
        return list(self._elements(content, cut=most > 0))

    def _opening(self, name: str) -> list[Element]:
        if name not in self.names:
            return []
        return self._parts(self.matrices[self.names.index(name)], ENOUGH_FOR_A_NAME)

    def _class(self, parts: list[Element]) -> int:
        return int(struct.unpack_from(self.order + "I", parts[0].content)[0]) & 0xFF

    def _name(self, variable: Element) -> str:
        if not (parts := self._parts(variable, ENOUGH_FOR_A_NAME)):
            return ""
        name = parts[1 if self._class(parts) == OPAQUE else 2]  # objects have no dimensions
        return bytes(name.content).decode("latin-1")

    def _matrix(self, name: str, value: str | Array) -> bytes:
        """Encode text, or an array of floats."""
        if isinstance(value, str):
            class_, shape, values = CHAR, [1, len(value)], self._pack(UTF8, value.encode())
        else:
            (class_, kind), shape = FLOATS[value.itemsize], list(value.shape)
            numbers = value.astype(f"{self.order}f{value.itemsize}", copy=False)
            values = self._pack(kind, numbers.tobytes("F"))
        return self._pack(MATRIX, *self._opening_for(class_, shape, name), values)

    def _opening_for(self, class_: int, shape: list[int], name: str) -> list[bytes]:
        return [
            self._pack(UINT32, struct.pack(self.order + "II", class_, 0)),
            self._pack(INT32, struct.pack(f"{self.order}{len(shape)}i", *shape)),
            self._pack(INT8, name.encode()),
        ]

    def _pack(self, kind: int, *contents: bytes | memoryview) -> bytes:
        size = sum(map(len, contents))
        return b"".join([struct.pack(self.order + "II", kind, size), *contents, bytes(-size % 8)])
