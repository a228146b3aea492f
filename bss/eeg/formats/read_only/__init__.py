"""Formats that are read but never written. Their recordings are written in another."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import mne

from bss.eeg.formats.read_only import egi, vendors, xdf
from bss.eeg.formats.read_only.vendors import starts_with
from bss.eeg.formats.source import Source
from bss.eeg.recording import Recording
from bss.errors import InputError
from bss.tables.files import split_name


@dataclass(frozen=True)
class ReadOnlyFormat:
    name: str
    suffixes: tuple[str, ...]  # of the file or folder that stands for a recording
    reader: Callable[[Path], Source | Recording]
    parts: tuple[str, ...] = ()  # the suffixes of its other files, after its stem or its full name
    recognises: Callable[[Path], bool] = lambda _: True  # where formats share a suffix
    package: str | None = None  # one that its reader needs, and that the [eeg] extra lacks

    def files(self, path: Path) -> list[Path]:
        if path.is_dir():
            return sorted(file for file in path.rglob("[!.]*") if file.is_file())
        endings = (spelt for part in self.parts for spelt in (part, part.upper()))
        others = (path.with_name(name + end) for end in endings for name in (path.stem, path.name))
        return [path, *(file for file in others if file.is_file())]

    def read(self, path: Path) -> Source:
        if self.package and not find_spec(self.package):
            raise InputError(
                f"{path} is in the format {self.name}, which needs one more package. Run: "
                f"pip install {self.package}"
            )
        found = self.reader(path)
        source = found if isinstance(found, Source) else Source(found, [])
        return source.held_in(self.files(path))


def _beside(suffix: str) -> Callable[[Path], bool]:
    return lambda path: path.with_suffix(suffix).is_file()


def _by_mne(reader: str, path: Path, **options: object) -> Recording:
    """Look the reader up only now: importing them all would slow every run."""
    return getattr(mne.io, reader)(path, **options)


CURRY_PARTS = ".dap", ".rs3", ".dpa", ".dpo", ".cef", ".ceo"
NIHON_KOHDEN = b"EEG-", b"QI-403", b"DAE-2100"  # the amplifiers' names, with which files start
EGI_VERSIONS = tuple(version.to_bytes(4) for version in range(2, 8))
XDF = ReadOnlyFormat("XDF", (".xdf", ".xdfz", ".xdf.gz"), xdf.read)
FORMATS = (
    XDF,
    ReadOnlyFormat("GDF", (".gdf",), vendors.gdf),
    ReadOnlyFormat(
        "ANT CNT",
        (".cnt",),
        partial(_by_mne, "read_raw_ant"),
        parts=(".evt", ".seg"),
        recognises=starts_with(b"RIFF", b"RF64"),
        package="antio",
    ),
    ReadOnlyFormat("Neuroscan CNT", (".cnt",), vendors.neuroscan),
    ReadOnlyFormat("EGI MFF", (".mff",), egi.QuietMff),
    ReadOnlyFormat(
        "EGI RAW",
        (".raw",),
        partial(_by_mne, "read_raw_egi"),
        recognises=starts_with(*EGI_VERSIONS),
    ),
    ReadOnlyFormat(
        "Nihon Kohden",
        (".eeg",),
        vendors.nihon_kohden,
        parts=(".21e", ".log", ".pnt"),
        recognises=starts_with(*NIHON_KOHDEN),
    ),
    ReadOnlyFormat("Curry", (".cdt",), vendors.curry, CURRY_PARTS),
    ReadOnlyFormat("Curry 7", (".dat",), vendors.curry, CURRY_PARTS, _beside(".dap")),
    ReadOnlyFormat(
        "BCI2000",
        (".dat",),
        partial(_by_mne, "read_raw_bci2k", preload=True),
        recognises=starts_with(b"BCI2000V", b"HeaderLen"),
    ),
    ReadOnlyFormat(
        "Nicolet",
        (".data",),
        partial(_by_mne, "read_raw_nicolet", ch_type="eeg"),
        parts=(".head",),
        recognises=_beside(".head"),
    ),
    ReadOnlyFormat("Persyst", (".lay",), partial(_by_mne, "read_raw"), (".dat",)),
    ReadOnlyFormat("BrainVision", (".ahdr",), partial(_by_mne, "read_raw"), (".amrk", ".eeg")),
    ReadOnlyFormat("NEDF", (".nedf",), partial(_by_mne, "read_raw")),
    ReadOnlyFormat("eXimia", (".nxe",), partial(_by_mne, "read_raw")),
    ReadOnlyFormat("MEF3", (".mefd",), partial(_by_mne, "read_raw"), package="pymef"),
    ReadOnlyFormat("CTF", (".ds",), partial(_by_mne, "read_raw")),
    ReadOnlyFormat("KIT", (".con", ".sqd"), partial(_by_mne, "read_raw")),
)
SUFFIXES = {suffix for format in FORMATS for suffix in format.suffixes}


def format_of(path: Path) -> ReadOnlyFormat | None:
    """Return the format of the recording that a file or folder stands for, if it is one here."""
    suffix = split_name(path, SUFFIXES)[1]
    return next((it for it in FORMATS if suffix in it.suffixes and it.recognises(path)), None)


def owner_of(part: Path) -> Path | None:
    """Return the file that stands for the recording of which this is another part."""
    suffixes = (s for it in FORMATS if part.suffix.lower() in it.parts for s in it.suffixes)
    for suffix in suffixes:
        for owner in map(part.with_suffix, (suffix, suffix.upper(), "")):
            if owner != part and owner.is_file() and (format := format_of(owner)):
                return owner if part.suffix.lower() in format.parts else None
    return None
