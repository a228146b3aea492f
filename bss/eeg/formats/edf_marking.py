"""Adding events to an EDF or BDF file. Samples, and the events that it has, stay as they are.

They go into the file's signal of annotations, which is made longer if they do not fit. A file
without one gets it, and so becomes EDF+ or BDF+ (Kemp and Olivan 2003).
"""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import accumulate
from math import ceil
from pathlib import Path

import numpy as np

from bss.eeg.formats import edf_events
from bss.eeg.formats.edf_header import OFFSETS, WIDTHS, Header
from bss.eeg.formats.events import Event
from bss.eeg.recording import Recording

PATIENT, RECORDING, DATE, SIZE = slice(8, 88), slice(88, 168), slice(168, 176), slice(184, 192)
VERSION, N_RECORDS, SECONDS = slice(192, 236), slice(236, 244), slice(244, 252)
N_SIGNALS = slice(252, 256)
MONTHS = b"JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split()
DAY = rb"(X|\d\d-[A-Z]{3}-\d{4})"


def mark(path: Path, raw: Recording, events: Sequence[Event]) -> None:
    header, content = Header.of(path), np.memmap(path, mode="r")
    records = header.records(content)
    if header.annotation_signals:
        signal = header.annotation_signals[0]
        stored = header.stored(content, signal)
        lists = [_without_padding(record.tobytes()) for record in stored]
        start, stop = header.edges[signal : signal + 2]
        stamps = edf_events.stamps_of(stored)
        del stored
    else:
        seconds = Decimal(header.content[SECONDS].decode().strip("\0 ").replace(",", "."))
        lists = [f"+{k * seconds:f}\x14\x14\0".encode() for k in range(len(records))]
        signal, start, stop = header.n_signals, header.edges[-1], header.edges[-1]
        stamps = np.zeros(len(records))
        header = _as_plus(header, len(records))
    timeline = edf_events.Timeline.of(stamps, header.is_discontinuous, raw)
    room = _fill(lists, _lists(events, timeline), stop - start, header.sample_bytes)

    text = bytearray(header.content)
    _set(text, header.place("samples", signal), b"%d" % (room // header.sample_bytes))
    with (marked := path.with_name(path.name + ".marked")).open("wb") as file:
        file.write(text)
        for record, events_here in zip(records, lists, strict=True):
            file.writelines(
                [record[:start].data, events_here.ljust(room, b"\0"), record[stop:].data]
            )
    del content, records, record  # Windows replaces no file that is mapped
    marked.replace(path)


def _without_padding(stored: bytes) -> bytes:
    return stored.rstrip(b"\0") + b"\0" if any(stored) else b""


def _lists(events: Sequence[Event], timeline: edf_events.Timeline) -> list[bytes]:
    """Return a time-stamped annotation list for each event, or for each of its channels."""
    found = []
    for event in sorted(events):
        onset, end = timeline.clock_times(*accumulate(event.in_microseconds()))
        texts = [event.line + edf_events.OF_CHANNEL + name for name in event.channels]
        for text in texts or [event.line]:
            found.append(f"{onset:+.6f}\x15{end - onset:.6f}\x14{text}\x14\0".encode())
    return found


def _fill(records: list[bytes], lists: list[bytes], room: int, sample_bytes: int) -> int:
    """Deal the lists out evenly, in order. Return the bytes that a record then needs for them."""
    for k, added in enumerate(lists):
        records[k * len(records) // len(lists)] += added
    return sample_bytes * ceil(max(room, *map(len, records)) / sample_bytes)


def _as_plus(header: Header, n_records: int) -> Header:
    """Return the header with one more signal, for annotations, and with what EDF+ asks besides."""
    kind, count = b"BDF" if header.sample_bytes == 3 else b"EDF", header.n_signals
    top = bytearray(header.content[:256])
    _set(top, SIZE, b"%d" % (256 * (count + 2)))
    _set(top, VERSION, kind + b"+C")
    _set(top, N_RECORDS, b"%d" % n_records)
    _set(top, N_SIGNALS, b"%d" % (count + 1))
    _name_subfields(top)
    limit = 2 ** (8 * header.sample_bytes - 1)
    new = {"label": kind + b" Annotations", "low": b"-1", "high": b"1",
           "digital_low": b"%d" % -limit, "digital_high": b"%d" % (limit - 1)}  # fmt: skip
    fields = (
        header.content[256 + count * OFFSETS[name] :][: count * width]
        + new.get(name, b"").ljust(width)
        for name, width in WIDTHS.items()
    )
    return Header(bytes(top) + b"".join(fields), header.sample_bytes)


def _name_subfields(top: bytearray) -> None:
    """Put EDF+'s subfields before any free text. Strict readers refuse a file without them."""
    patient, recording = (bytes(top[field]).strip(b"\0 ") for field in (PATIENT, RECORDING))
    if not re.match(rb"\S+ [FMX] " + DAY + rb" \S", patient):
        code, _, rest = patient.partition(b" ")
        _set(top, PATIENT, (code[:74] or b"X") + b" X X X " + rest.lstrip())
    if not re.match(rb"Startdate " + DAY + rb"( \S+){3}", recording):
        day = b"X"
        if date := re.fullmatch(rb"(\d\d)\.(0[1-9]|1[0-2])\.(\d\d)", top[DATE]):
            century = b"19" if int(date[3]) >= 85 else b"20"
            day = b"-".join([date[1], MONTHS[int(date[2]) - 1], century + date[3]])
        _set(top, RECORDING, b"Startdate " + day + b" X X X " + recording)


def _set(header: bytearray, field: slice, text: bytes) -> None:
    width = field.stop - field.start
    header[field] = text[:width].ljust(width)
