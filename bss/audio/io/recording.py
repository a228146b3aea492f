"""One recording from one file or several, from the first file's start to the last one's end."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bss.arrays import Real
from bss.audio import limits
from bss.audio.io import sync
from bss.audio.io.decoding import opened
from bss.audio.io.tracks import Scratch, Spool, Stacked, Track, resampled
from bss.audio.options import Options
from bss.errors import InputError, worded

IN_STEP = 0.025  # seconds; sound crosses a room in this time, so a lesser offset is no fault
NOTICEABLE = 1  # seconds; leaving out this much sound is worth a warning


@dataclass(frozen=True)
class Input:
    """A file, and the correction that it needed."""

    path: str
    rate: int
    channels: int
    samples: int
    offset_seconds: float = 0.0  # how long before the first file it started
    drift_ppm: float = 0.0  # how much faster than the first file's its clock ran


@dataclass(frozen=True)
class LeftOut:
    """A file that was given, but gives the recording no channels."""

    path: str
    reason: str


@dataclass(frozen=True, eq=False)
class Recording:
    track: Track
    rate: int
    inputs: list[Input]
    shared: range  # the samples that every file covers
    covered: list[range]  # those that each channel covers
    notes: list[str]  # on sound that is missing
    left_out: list[LeftOut]

    def input_of(self, channel: int) -> Input:
        """Return the file that holds a channel."""
        return [file for file in self.inputs for _ in range(file.channels)][channel]

    def part(self, samples: range) -> Track:
        return Stacked([self.track], [samples.start], len(samples))


class Guide(NamedTuple):
    """What a file is aligned by."""

    channel: Track  # its loudest
    sketch: Track  # that channel at a low rate


def read_recording(
    paths: Sequence[Path], scratch: Scratch, progress: Callable[[float], None], options: Options
) -> Recording:
    """Decode the files, and bring each into step with the first."""
    _check_headers(paths, options.dereverb)
    notes: list[str] = []
    first, rate = _decode(paths[0], scratch, notes, lambda done: progress(done / len(paths)))
    inputs = [Input(str(paths[0]), rate, first.n_channels, first.n_samples)]
    tracks, starts, shared = [first], [0], range(first.n_samples)
    guide = (
        _guide(first, rate, scratch) if options.align and len(paths) > 1 and first.peak else None
    )
    for path in paths[1:]:
        track, its_rate = _decode(
            path, scratch, notes, lambda done: progress((len(tracks) + done) / len(paths))
        )
        shape = track.n_channels, track.n_samples
        at_rate = scratch.keep(resampled(track, its_rate, rate)) if its_rate != rate else track
        clock = sync.Clock(0, 0)
        if guide and track.peak:
            clock = _clock(guide, _guide(at_rate, rate, scratch), rate, paths[0], path)
        elif (
            options.align and track.peak
        ):  # the files so far are silent, so this one sets the clock
            guide = _guide(at_rate, rate, scratch)
        if clock.drift:
            at_rate = scratch.keep(resampled(track, its_rate * (1 + clock.drift), rate))
        start = round(clock.offset * rate / (1 + clock.drift))
        if track.peak:
            shared = range(max(shared.start, -start), min(shared.stop, at_rate.n_samples - start))
        inputs.append(Input(str(path), its_rate, *shape, start / rate, 1e6 * clock.drift))
        tracks.append(at_rate)
        starts.append(start)
    if len(shared) < limits.SHORTEST["instantaneous"] * rate:
        raise InputError(
            "The files share no sound: there is no stretch long enough to fit that all of them "
            "cover. Give only files that were recorded at the same time."
        )
    ends = [track.n_samples - start for track, start in zip(tracks, starts, strict=True)]
    tail = max(ends) - first.n_samples
    n_samples = max(ends) if tail > IN_STEP * rate else first.n_samples  # less is travel time
    covered = [
        range(-start, end)
        for track, start, end in zip(tracks, starts, ends, strict=True)
        for _ in range(track.n_channels)
    ]
    earliest = max(inputs, key=lambda file: file.offset_seconds)
    if earliest.offset_seconds >= NOTICEABLE:
        notes.append(
            f"The outputs start with {paths[0]}, so they lack the first "
            f"{earliest.offset_seconds:.1f} s of {earliest.path}. To keep those, name it first."
        )
    return Recording(Stacked(tracks, starts, n_samples), rate, inputs, shared, covered, notes, [])


def _check_headers(paths: Sequence[Path], may_be_mono: bool) -> None:
    """Refuse what can be refused before anything is decoded."""
    if not paths:
        raise InputError(
            "No files were given. Name a multichannel file, or one for each microphone."
        )
    channels = 0
    for path in paths:
        with opened(path) as sound:
            channels += sound.n_channels
            next(sound.decode())
            n_samples = sound.n_samples or sound.rate  # an unknown length is checked by the fit
            if len(paths) == 1 and not may_be_mono:
                limits.check_channel_count(channels, n_samples, str(path))
            limits.check_length(n_samples, sound.rate, str(path))
    if channels > 1:
        limits.check_channel_count(channels, n_samples)


def _decode(
    path: Path, scratch: Scratch, notes: list[str], progress: Callable[[float], None]
) -> tuple[Spool, int]:
    with opened(path) as sound:

        def blocks() -> Iterator[Real]:
            done = 0
            for block in sound.decode():
                done += block.shape[1]
                progress(done / sound.n_samples if sound.n_samples else 0)
                yield block

        track = scratch.keep(blocks())
    notes += sound.notes()
    return track, sound.rate


def _guide(track: Spool, rate: int, scratch: Scratch) -> Guide:
    if track.n_channels > 1:
        loudest = np.argmax(sum(block.var(axis=1) for block in track.blocks()))
        track = scratch.keep(block[[loudest]] for block in track.blocks())
    return Guide(track, scratch.keep(resampled(track, rate, sync.SKETCH_RATE)))


def _clock(first: Guide, other: Guide, rate: int, name: Path, its_name: Path) -> sync.Clock:
    match = sync.find_offset(first.sketch, other.sketch)
    if match is None:
        if sync.already_in_step(first.channel, other.channel, rate):
            return sync.Clock(0, 0)
        raise InputError(
            f"{name} and {its_name} share no sound, so they cannot be aligned. Give files that "
            f"were recorded together, and started within {sync.MAX_OFFSET // 60} minutes of each "
            "other. To make a mixture of unrelated files, use "
            f"{worded(command='bss mix', python='bss.audio.mix')}."
        )
    clock = sync.find_clock(first.channel, other.channel, rate, match)
    return sync.Clock(0, 0) if not clock.drift and abs(clock.offset) <= IN_STEP else clock
