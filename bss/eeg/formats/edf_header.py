"""The header of an EDF or BDF file, and where it puts each signal."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from bss.arrays import Array

# After 256 bytes on the file, the header has each of these fields for every signal in turn.
WIDTHS = {"label": 16, "transducer": 80, "unit": 8, "low": 8, "high": 8, "digital_low": 8,
          "digital_high": 8, "filter": 80, "samples": 8, "reserved": 32}  # fmt: skip
OFFSETS = dict(zip(WIDTHS, accumulate(WIDTHS.values(), initial=0), strict=False))
ANNOTATIONS = ("EDF Annotations", "BDF Annotations")


@dataclass(frozen=True)
class Header:
    content: bytes
    sample_bytes: int

    @classmethod
    def of(cls, path: Path) -> "Header":
        with path.open("rb") as file:
            start = file.read(256)
            content = start + file.read(256 * max(int(start[252:256]), 0))
        if content.startswith(b"\xffBIOSEMI"):
            return cls(content, 3)
        # Not every writer marks a BDF file. Its length may tell, and otherwise its name must.
        stored = path.stat().st_size - len(content)
        edf, bdf = cls(content, 2), cls(content, 3)
        fitting = (header for header in (edf, bdf) if header.n_records * header.edges[-1] == stored)
        return next(fitting, bdf if path.suffix.lower() == ".bdf" else edf)

    @property
    def n_records(self) -> int:
        return int(self.content[236:244].partition(b"\0")[0])

    @property
    def is_discontinuous(self) -> bool:
        return self.content[192:197] in (b"EDF+D", b"BDF+D")

    @property
    def n_signals(self) -> int:
        return int(self.content[252:256])

    @property
    def signals(self) -> list[int]:
        """Those that are channels, in order."""
        return [k for k in range(self.n_signals) if self.text("label", k) not in ANNOTATIONS]

    @property
    def annotation_signals(self) -> list[int]:
        return sorted(set(range(self.n_signals)) - set(self.signals))

    def place(self, field: str, signal: int) -> slice:
        start = 256 + OFFSETS[field] * self.n_signals + WIDTHS[field] * signal
        return slice(start, start + WIDTHS[field])

    def text(self, field: str, signal: int) -> str:
        return self.content[self.place(field, signal)].decode("latin-1").partition("\0")[0].strip()

    def number(self, field: str, signal: int) -> float:
        return float(self.text(field, signal).replace(",", "."))

    @cached_property
    def edges(self) -> list[int]:
        """Where each signal starts within a record, in bytes, and where the record ends."""
        counts = (int(self.number("samples", signal)) for signal in range(self.n_signals))
        return list(accumulate((count * self.sample_bytes for count in counts), initial=0))

    def records(self, content: Array) -> Array:
        """Return a file's bytes after the header, as records x bytes."""
        size, body = self.edges[-1], content[len(self.content) :]
        return body[: len(body) - len(body) % size].reshape(-1, size)

    def stored(self, content: Array, signal: int) -> Array:
        """Return a signal's part of a file's bytes, as records x bytes."""
        return self.records(content)[:, self.edges[signal] : self.edges[signal + 1]]
