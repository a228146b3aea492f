"""The annotations of EDF+ and BDF+, each on its own sample.

They are timed by the clock, which runs on while a discontinuous recording (EDF+D) pauses. MNE
takes those times for times in the stored signal, and drops any text with a line break.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

import mne
import numpy as np

from bss.arrays import Array, Mask, Real
from bss.eeg.formats.source import decoded

# A time-stamped annotation list: an onset, perhaps a duration, and texts.
TAL = re.compile(rb"([+-]\d+\.?\d*)(?:\x15(\d+\.?\d*))?\x14([^\0]*?)\x14\0")
JOIN = ("BAD boundary", "EDGE boundary")  # as MNE marks one, for its epochs and for its filters
ROUNDING = 0.002  # seconds by which writers' time stamps are off
OF_CHANNEL = "@@"  # MNE's way to tie a text to a channel


class Event(NamedTuple):
    onset: float
    duration: float
    text: str
    channels: list[str]


@dataclass(frozen=True, eq=False)
class Timeline:
    """When each record starts. A continuous recording needs only its first."""

    clock: Real
    seconds: float  # in a record
    rate: float

    @classmethod
    def of(cls, stamps: Real, discontinuous: bool, raw: mne.io.BaseRaw) -> "Timeline":
        rate, has_pauses = raw.info["sfreq"], discontinuous and (np.diff(stamps) > 0).all()
        clock = np.nan_to_num(stamps if has_pauses else stamps[:1])
        return cls(clock, raw.n_times / rate / len(stamps), rate)

    @property
    def tolerance(self) -> float:
        return max(0.5 / self.rate, ROUNDING)

    @property
    def gaps(self) -> Real:
        """The seconds that are missing after each record but the last."""
        return np.diff(self.clock) - self.seconds

    @property
    def joins(self) -> Real:
        return (np.flatnonzero(self.gaps > self.tolerance) + 1) * self.seconds

    def place(self, times: Real) -> tuple[Real, Mask]:
        """Return times in the stored signal. Those in a pause go to its join, and are flagged."""
        records = np.maximum(np.searchsorted(self.clock, times + 0.5 / self.rate) - 1, 0)
        inside = times - self.clock[records]
        most = np.where(records < len(self.clock) - 1, self.seconds, np.inf)
        return records * self.seconds + np.minimum(inside, most), inside > most + self.tolerance

    def clock_times(self, start: float, stop: float) -> tuple[float, float]:
        """Undo `place`, for a stretch of the stored signal."""
        times, half = np.array([start, stop]), 0.5 / self.rate
        records = (times + np.array([half, -half])) // self.seconds
        records = np.clip(records.astype(int), 0, len(self.clock) - 1)
        onset, end = (self.clock[records] + times - records * self.seconds).tolist()
        return onset, max(end, onset)

    def remarks(self) -> tuple[str, ...]:
        pauses = self.gaps[self.gaps > self.tolerance]
        if not len(pauses):
            return ()
        often = "once" if len(pauses) == 1 else f"{len(pauses)} times"
        return (f"The recording paused {often}, for {pauses.sum():g} s. Each pause is a join.",)


def annotate(
    raw: mne.io.BaseRaw, signals: list[Array], discontinuous: bool
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Set the events from the annotation signals (records x bytes). Return remarks and warnings."""
    stamps, warnings = stamps_of(signals[0]), []
    timeline = Timeline.of(stamps, discontinuous, raw)
    start = float(timeline.clock[0])  # the header has only whole seconds
    if discontinuous and len(timeline.clock) < len(stamps):
        warnings.append(
            "The file may have pauses, but its records' times are missing or out of order. It was "
            "read as continuous, so check the events' times."
        )

    events = _events(signals, raw.ch_names)
    times = np.array([(event.onset, event.duration) for event in events]).reshape(-1, 2)
    onsets, in_a_pause = timeline.place(times[:, 0])
    durations = times[:, 1]
    if len(joins := timeline.joins):
        durations = np.maximum(timeline.place(times.sum(axis=1))[0] - onsets, 0)
    if in_a_pause.any():
        warnings.append(
            f"{in_a_pause.sum()} of the events fell into a pause, and are read as at its join."
        )
    annotations = mne.Annotations(
        onsets,
        durations,
        [event.text for event in events],
        ch_names=[event.channels for event in events],
    )
    for text in JOIN:
        annotations.append(joins, np.zeros(len(joins)), [text] * len(joins))
    if raw.info["meas_date"] and start:
        raw.set_meas_date(raw.info["meas_date"] + timedelta(seconds=start))
    raw.set_annotations(annotations)
    return timeline.remarks(), tuple(warnings)


def stamps_of(signal: Array) -> Real:
    """Return each record's start: the onset of its first list, whose first text is empty."""
    firsts = (TAL.search(record.tobytes() + b"\0") for record in signal)
    return np.array([float(it[1]) if it and it[3][:1] in b"\x14" else np.nan for it in firsts])


def _events(signals: list[Array], names: list[str]) -> list[Event]:
    events: list[Event] = []
    channels: dict[tuple[float, float, str], list[str]] = {}
    for onset, duration, text in _texts(signals):
        description, tied, name = text.rpartition(OF_CHANNEL)
        if not tied or name not in names:
            events.append(Event(onset, duration, text, []))
        elif (key := (onset, duration, description)) in channels:
            channels[key].append(name)
        else:
            channels[key] = [name]
            events.append(Event(*key, channels[key]))
    return events


def _texts(signals: list[Array]) -> Iterator[tuple[float, float, str]]:
    for signal in signals:
        for onset, duration, texts in TAL.findall(signal.tobytes() + b"\0"):
            for text in filter(None, texts.split(b"\x14")):
                yield float(onset), float(duration or 0), decoded(text)
