"""Adding events to a BrainVision marker file. pybv knows no bad intervals, and no escapes."""

import re
from collections.abc import Sequence
from pathlib import Path

from bss.eeg.formats.events import Event
from bss.eeg.recording import Recording

SECTION = b"[Marker Infos]"
NO_MARKERS = (
    "Brain Vision Data Exchange Marker File, Version 1.0\n\n"
    "[Common Infos]\nCodepage=UTF-8\nDataFile={}\n"
)


def add_markers(path: Path, raw: Recording, events: Sequence[Event]) -> None:
    """They follow the file's own markers, whose numbers other sections may refer to."""
    content = path.read_bytes()
    newline = b"\r\n" if b"\r\n" in content else b"\n"
    if not content.endswith(b"\n"):
        content += newline
    if SECTION not in content:
        content += newline + SECTION + newline
    start = content.index(SECTION)
    following = re.compile(rb"(?m)^\s*^\[").search(content, start + len(SECTION))
    end = following.start() if following else len(content)
    last = max(map(int, re.findall(rb"(?m)^Mk(\d+)=", content[start:end])), default=0)
    lines = (f"Mk{k}={_spelt(event, raw)}" for k, event in enumerate(events, start=last + 1))
    added = b"".join(line.encode() + newline for line in lines)
    path.write_bytes(content[:end] + added + content[end:])


def _spelt(event: Event, raw: Recording) -> str:
    kind = "Bad Interval" if event.text.lower().startswith("bad") else "Comment"
    text, first = event.line.replace(",", r"\1"), event.sample(raw)
    length = min(round(event.duration * raw.info["sfreq"]), raw.n_times - first)
    # A marker is on one channel, counted from 1, or on all.
    channel = raw.ch_names.index(event.channels[0]) + 1 if len(event.channels) == 1 else 0
    return f"{kind},{text},{first + 1},{length},{channel}"
