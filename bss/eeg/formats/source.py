"""What each format's reader returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bss.eeg.recording import Recording
from bss.errors import InputError

BLOCK = 8192  # samples written at a time
# Takes the cleaned recording, the rows that changed, and the path to write.
Writer = Callable[[Recording, Sequence[int], Path], None]


@dataclass(frozen=True, eq=False)
class Source:
    """A recording, the files that hold it, and the way to write another like it."""

    recording: Recording
    files: list[Path]
    write: Writer
    remarks: tuple[str, ...] = ()  # on what had to be assumed


def truncated(path: Path, expected: str) -> InputError:
    return InputError(
        f"{path} is truncated: it has {path.stat().st_size} bytes, but should have {expected}. "
        "Copy or export it again."
    )


def companion(header: Path, name: str) -> Path:
    """Return the file that a header names, or its namesake, if both were renamed since."""
    named = header.with_name(name.replace("\\", "/").rpartition("/")[2])
    for path in (named, header.with_suffix(named.suffix)):
        if path.is_file():
            return path
    raise InputError(f"{header} needs the file {named.name}, which is missing. Put it beside it.")
