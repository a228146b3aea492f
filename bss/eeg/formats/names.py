"""Which files make up a recording."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from bss.eeg.formats import fif, mne_warnings, read_only
from bss.eeg.formats.registry import BY_SUFFIX, HEADERS, READERS
from bss.tables import files as table_files


def split_name(path: Path) -> tuple[str, str]:
    """Return a file's name without its format's suffix, and that suffix in lower case."""
    return table_files.split_name(path, BY_SUFFIX.keys() | read_only.SUFFIXES)


def is_recording(path: Path) -> bool:
    """Whether a file or folder stands for a recording, other than a table."""
    return split_name(path)[1] in READERS or read_only.format_of(path) is not None


def companions(path: Path) -> list[Path]:
    """Return the other files that a recording written to `path` has. The disk is not read."""
    stem, suffix = split_name(path)
    format = BY_SUFFIX.get(suffix)
    return [path.with_name(stem + other) for other in (format.companions if format else ())]


def header_of(path: Path) -> Path | None:
    """Return the file to give instead of one that is only part of a recording."""
    suffix = path.suffix.lower()
    if read_only.format_of(path):
        return None
    if owner := read_only.owner_of(path):
        return owner
    if suffix not in HEADERS:
        return fif.first_part(path)
    header = path.with_suffix(HEADERS[suffix])
    return None if suffix == ".dat" and not header.exists() else header  # tables end in .dat too


def recordings_among(paths: Sequence[Path]) -> list[Path]:
    """Return each recording once, in order: no file that is part of another of these."""
    given = {path.resolve(): path for path in paths}
    left = {
        place: path
        for place, path in given.items()
        if (header := header_of(path)) is None or header.resolve() not in given
    }
    # Parts that are still left may belong to a header that was renamed, or follow a missing part.
    strays = {
        place
        for place, path in left.items()
        if path.suffix.lower() in HEADERS or fif.is_named_as_a_later_part(path)
    }
    if strays:
        strays &= {file.resolve() for path in left.values() for file in _named_by(path)}
    return [path for place, path in left.items() if place not in strays]


def _named_by(header: Path) -> list[Path]:
    format = BY_SUFFIX.get(split_name(header)[1])
    if format and format.files:
        # What is wrong with it is told when it is opened.
        with suppress(Exception), mne_warnings.losses():
            return format.files(header)[1:]
    return []
