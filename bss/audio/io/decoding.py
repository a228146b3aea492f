"""An audio file's samples, all of them, block by block."""

import mmap
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import soundfile

from bss.arrays import Real
from bss.audio.io.containers import find_layout
from bss.audio.io.containers.chunks import UnstatedSoundError
from bss.audio.io.containers.layout import Part
from bss.audio.io.media import media_format, opened_media
from bss.audio.io.sound import FilePath, Sound, require_finite, unreadable
from bss.audio.io.stamps import read_stamp
from bss.errors import InputError

# libsndfile converts a sample at a time. These it hands over as stored, for NumPy to convert.
AS_STORED = {"PCM_16": ("int16", 2**-15), "FLOAT": ("float32", 1)}
LOSSY = "MPEG", "OPUS", "VORBIS"  # how the names of such subtypes begin
UNKNOWN = 2**62  # samples; a stream that was never finished claims more
COPIED_AT_ONCE = 2**20  # bytes


class Reader(soundfile.SoundFile):
    """A file that is read once, from its start."""

    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, and each seek makes an MP3 decoder stumble.
        return False

    def decode(self, dtype: str, size: int, n_samples: int | None) -> Iterator[Real]:
        """Yield `size` values at a time, as channels x samples, up to `n_samples` if given."""
        stored, scale = AS_STORED.get(self.subtype, (dtype, 1))
        left = self.frames if n_samples is None else n_samples
        while wanted := min(size // self.channels + 1, left):
            block = self.read(wanted, stored, always_2d=True)
            if len(block):
                yield (block if stored == dtype else np.multiply(block, scale, dtype=dtype)).T
            if len(block) < wanted:  # a short read is the last
                return
            left -= wanted


class LibsndfileSound(Sound):
    """A file that libsndfile reads, in parts if its header does not cover all of it."""

    def __init__(self, path: FilePath, file: BinaryIO, data: mmap.mmap, stack: ExitStack) -> None:
        super().__init__(path)
        self._file = file
        as_it_is = cache(lambda: stack.enter_context(_reader(file)))
        layout = find_layout(data, as_it_is)
        self._parts, self._cut_short = layout.parts, layout.cut_short
        self._n_unstated = layout.n_unstated
        self._first = stack.enter_context(self._open(self._parts[0])) if self._parts else as_it_is()
        self.rate, self.n_channels = self._first.samplerate, self._first.channels
        if not self._parts and self._first.frames < UNKNOWN:
            self.n_samples = self._first.frames
        self.is_lossy = self._first.subtype.startswith(LOSSY)
        is_headerless = self._parts and self._parts[0].raw
        self.stamp = read_stamp(as_it_is() if is_headerless else self._first)

    def notes(self) -> list[str]:
        note = (
            f"{self._path} goes on for {self._n_unstated / self.rate:.2f} s after the end that its "
            "header states, as when a recorder loses power. That was read as sound: listen to the "
            "end, and cut it off if it is noise."
        )
        return super().notes() + ([note] if self._n_unstated else [])

    def _blocks(self, dtype: str, size: int) -> Iterator[Real]:
        for reader, n_samples in self._readers():
            start = self._done
            for block in reader.decode(dtype, size, n_samples):
                if not reader.subtype.startswith("PCM"):
                    require_finite(block, str(self._path), self._done, self.rate)
                yield block
            # The length of MP3 is a guess, also inside WAV. Its layout tells whether it was cut.
            is_mpeg = reader.subtype.startswith("MPEG")
            if not is_mpeg and self._done - start < reader.frames < UNKNOWN:
                self._cut_short = True

    def _readers(self) -> Iterator[tuple[Reader, int | None]]:
        yield self._first, self._parts[0].n_samples if self._parts else None
        for part in self._parts[1:]:
            with self._open(part) as reader:
                self._require_same_format(reader.samplerate, reader.channels, self._done)
                yield reader, part.n_samples

    @contextmanager
    def _open(self, part: Part) -> Iterator[Reader]:
        """Copy a part to a nameless file; see `_reader` for why it is not read in place."""
        with tempfile.TemporaryFile() as copy:
            for span in part.spans:
                self._file.seek(span.start)
                for at in span[::COPIED_AT_ONCE]:
                    copy.write(self._file.read(min(COPIED_AT_ONCE, span.stop - at)))
            copy.truncate(max(copy.tell(), part.padded_to))
            with _reader(copy, **part.raw) as reader:
                yield reader


@contextmanager
def opened(path: FilePath) -> Iterator[Sound]:
    """Open an audio file, and explain whatever goes wrong while it is read."""
    if Path(path).suffix.lower() == ".raw":
        raise InputError(f"{path} has no header to give its rate and depth. Convert it to WAV.")
    try:
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path} is a folder or a pipe, not a file. Name an audio file.")
        if not status.st_size:
            raise InputError(f"{path} is empty: it has no bytes. Export the recording again.")
        file = Path(path).open("rb", buffering=0)  # noqa: SIM115
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    try:
        with file, ExitStack() as stack:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                if format := media_format(data):
                    sound = stack.enter_context(opened_media(path, format))
                else:
                    sound = LibsndfileSound(path, file, data, stack)
            yield sound
    except soundfile.LibsndfileError as error:
        raise unreadable(path, error.error_string) from None
    except UnstatedSoundError:
        raise InputError(
            f"{path} holds more sound than its header says, in a compressed form that cannot be "
            "read without it. Repair it in an audio editor, and export it as WAV or FLAC."
        ) from None


def _reader(file: BinaryIO, **raw: Any) -> Reader:
    """Hand libsndfile a descriptor, which it closes, even if it fails.

    Given a name, soundfile fails on one that is not valid UTF-8. Given a Python file, it reads
    through callbacks that swallow errors and Ctrl-C, so that the sound just seems to end.
    """
    os.lseek(file.fileno(), 0, os.SEEK_SET)  # `seek` might move only within a buffer
    return Reader(os.dup(file.fileno()), **raw)
