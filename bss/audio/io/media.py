"""Sound in the formats of phones and of video, decoded by FFmpeg through PyAV: the [media] extra.

Left to guess a format, FFmpeg would also follow playlists to other files and to the network. So
the format is told here from the file's first bytes, and only local files are allowed.
"""

import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bss import extras
from bss.arrays import Real
from bss.audio.io.containers.layout import after_tags
from bss.audio.io.sound import FilePath, Sound, require_finite, unreadable
from bss.errors import InputError

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream
    from av.container import InputContainer

SIGNATURES = {  # by FFmpeg's name for the format. libsndfile reads none of these.
    "mov": re.compile(rb"[\0-\xff]{4}ftyp|\0\0\0\x08wide|\0[\0-\xff]{3}(moov|mdat)"),  # MP4, M4A
    "matroska": re.compile(rb"\x1a\x45\xdf\xa3"),  # also WebM
    "asf": re.compile(rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11"),  # WMA
    "avi": re.compile(rb"RIFF[\0-\xff]{4}AVI "),
    # Packets of 188 bytes, the first a table. A camcorder's MTS puts 4 more before each.
    "mpegts": re.compile(rb"G@[\0\x11](.{185}G..){3}|.{4}G@[\0\x11](.{189}G..){3}", re.DOTALL),
    "aac": re.compile(rb"\xff[\xf0\xf1\xf8\xf9]"),
    "amr": re.compile(rb"#!AMR"),
}
WITHOUT_LENGTH = "aac", "amr"  # FFmpeg guesses theirs from the size of the file
SLACK = 0.5  # seconds that a whole file may lack of its stated length; a packet or two
MICROSECOND = 1e-6  # the unit of a container's times
JITTER = 0.1  # seconds; a lesser gap between frames is not believed, as in FFmpeg's resampler
LONGEST_GAP = 600  # seconds; a longer one is taken for a jump of the clock


class _Frame(NamedTuple):
    track: int
    frame: "AudioFrame"
    follows_damage: bool


def media_format(data: mmap.mmap) -> str | None:
    """Return the format of a file's bytes, if it is one that needs PyAV."""
    start = after_tags(data, 0)
    return next((name for name, mark in SIGNATURES.items() if mark.match(data, start)), None)


@contextmanager
def opened_media(path: FilePath, format: str) -> Iterator[Sound]:
    extras.require("media")
    import av

    url, local_only = f"file:{Path(path).absolute()}", {"protocol_whitelist": "file"}
    try:
        with av.open(url, "r", format, container_options=local_only) as container:
            yield MediaSound(path, container)
    except av.FFmpegError as error:
        raise unreadable(path, error.strerror or "FFmpeg failed") from None


class MediaSound(Sound):
    """A container's sound, in step with its picture."""

    def __init__(self, path: FilePath, container: "InputContainer") -> None:
        super().__init__(path)
        self._container, self._streams = container, _chosen_streams(container)
        self._damage: list[float] = []  # when packets could not be decoded, in seconds
        self._n_tracks, self._origin = (
            len(container.streams.audio),
            _origin(container, self._streams),
        )
        frames = self._decoded_frames() if self._streams else iter(())
        first = next(frames, None)
        if first is None and (self._cut_short or (self._n_tracks and not self._streams)):
            raise unreadable(path, "none of its sound can be decoded")
        if first is None:
            raise InputError(f"{path} holds no sound. Name a recording that has a sound track.")
        # Only a decoded frame has the true rate: the header of HE-AAC may state half of it.
        self.rate = first.frame.sample_rate
        self.n_channels = len(self._streams) * first.frame.layout.nb_channels
        self.is_lossy = not self._streams[0].codec_context.codec.lossless
        self._frames = chain([first], frames)

    def notes(self) -> list[str]:
        notes = super().notes()
        if self._n_tracks > len(self._streams):
            notes.append(
                f"{self._path} has {self._n_tracks} sound tracks, and only the first was read. To "
                "use the others, export each as WAV or FLAC."
            )
        if self._damage:
            notes.append(
                f"{self._path} is damaged, first at {self._damage[0]:.1f} s. What could not be "
                "decoded was read as silence."
            )
        return notes

    def _decoded_frames(self) -> Iterator[_Frame]:
        from av import FFmpegError

        container, end = self._container, 0.0
        lost: dict[int, float] = {}  # by track: when its packets began to fail, if they still do
        for packet in container.demux():  # of all streams, since the length is the longest one's
            start = end
            if packet.pts is not None and packet.time_base:
                start = float(packet.pts * packet.time_base)
                end = max(end, start + float((packet.duration or 0) * packet.time_base))
            for track, stream in enumerate(self._streams):
                try:
                    frames = stream.decode(packet) if packet.stream is stream else []
                except FFmpegError:
                    lost.setdefault(track, start)
                    continue
                for frame in frames:
                    follows_damage = track in lost
                    self._damage += [lost.pop(track)] if follows_damage else []
                    yield _Frame(track, frame, follows_damage)
        self._cut_short = bool(lost)
        if container.duration and container.format.name not in WITHOUT_LENGTH:
            self._cut_short |= end < container.duration * MICROSECOND - SLACK

    def _blocks(self, dtype: str, size: int) -> Iterator[Real]:
        n_each = self.n_channels // len(self._streams)
        queues = [_Queue(n_each, dtype, self._origin) for _ in self._streams]
        for track, frame, follows_damage in self._frames:
            queue = queues[track]
            n_channels = len(queues) * frame.layout.nb_channels
            self._require_same_format(frame.sample_rate, n_channels, self._done + queue.length)
            queue.add(frame, follows_damage)
            if (ready := min(queue.length for queue in queues)) * self.n_channels >= size:
                yield self._take(queues, ready)
        if rest := max(queue.length for queue in queues):
            yield self._take(queues, rest)

    def _take(self, queues: list["_Queue"], n_samples: int) -> Real:
        block = np.hstack([queue.take(n_samples) for queue in queues]).T
        require_finite(block, str(self._path), self._done, self.rate)
        return block


class _Queue:
    """A track's decoded samples that wait to be handed on, with silence in its gaps."""

    def __init__(self, n_channels: int, dtype: str, origin: float | None) -> None:
        from av import AudioResampler

        self._to_floats = AudioResampler("flt" if dtype == "float32" else "dbl")  # at its rate
        self._n_channels, self._dtype = n_channels, dtype
        self._waiting: list[Real] = []
        self._due = origin  # when the next frame should start, in seconds
        self._least_gap = 0.0  # a late start is meant, however slight
        self.length = 0

    def add(self, frame: "AudioFrame", follows_damage: bool) -> None:
        if frame.time is not None and self._due is not None:
            gap = frame.time - self._due
            if (0 if follows_damage else self._least_gap) < gap <= LONGEST_GAP:
                self._append(np.zeros(round(gap * frame.sample_rate) * self._n_channels))
        for converted in self._to_floats.resample(frame):
            self._append(converted.to_ndarray())
        self._due = None if frame.time is None else frame.time + frame.samples / frame.sample_rate
        self._least_gap = JITTER

    def take(self, n_samples: int) -> Real:
        """Return samples x channels, with silence after the end."""
        self._append(np.zeros(max(n_samples - self.length, 0) * self._n_channels))
        samples = np.vstack(self._waiting)
        self._waiting, self.length = [samples[n_samples:]], self.length - n_samples
        return samples[:n_samples]

    def _append(self, interleaved: NDArray[Any]) -> None:
        self._waiting.append(np.asarray(interleaved, self._dtype).reshape(-1, self._n_channels))
        self.length += len(self._waiting[-1])


def _chosen_streams(container: "InputContainer") -> list["AudioStream"]:
    """Return the first sound track, or all if they are a camera's: one for each microphone."""
    streams = list(container.streams.audio)
    decoders = [stream.codec_context for stream in streams]  # None, for an unknown codec
    kinds = {decoder and (decoder.layout.nb_channels, decoder.sample_rate) for decoder in decoders}
    if len(kinds) == 1 and decoders[0] and decoders[0].layout.nb_channels == 1:
        return streams
    return [stream for stream in streams if stream.codec_context][:1]


def _origin(container: "InputContainer", streams: list["AudioStream"]) -> float | None:
    """Return when the picture starts, or else the earliest of several tracks, in seconds."""
    leading = container.streams.video or (streams if len(streams) > 1 else [])
    starts = [
        float(stream.start_time * stream.time_base)
        for stream in leading
        if stream.start_time is not None and stream.time_base
    ]
    return min(starts, default=None)
