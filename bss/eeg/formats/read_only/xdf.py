"""XDF, which Lab Streaming Layer records: a stream of EEG, and markers on the same clock."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mne
import numpy as np

from bss.arrays import Real
from bss.eeg.channels import listed, type_of
from bss.eeg.formats.edf_events import JOIN
from bss.eeg.formats.read_only.vendors import starts_with
from bss.eeg.formats.source import Source
from bss.eeg.preprocessing import units
from bss.errors import InputError, option

Stream = dict[str, Any]  # as pyxdf returns it
ELECTRODES = ("eeg", "eog", "ecg", "emg")
TYPES = {kind: kind for kind in ELECTRODES} | {"exg": "eeg", "ekg": "ecg", "trigger": "stim"}
GZIP = b"\x1f\x8b"
SAME_RATE = 0.01  # relative; clocks stray by less, so beyond it the stated rate is wrong


def read(path: Path, stream: str | None = None) -> Source:
    import pyxdf

    if not starts_with(b"XDF:", GZIP)(path):  # pyxdf would leave it open
        raise ValueError("it does not start as one")
    with _faults() as faults:
        streams = [it for it in pyxdf.load_xdf(path)[0] if len(it["time_stamps"])]
    eeg = _chosen(path, streams, stream)
    rate, remarks = _rate(eeg)
    names, kinds, stated = _channels(eeg)
    samples = np.array(eeg["time_series"].T, dtype=np.float64, order="C")
    rows = [row for row, kind in enumerate(kinds) if kind in ELECTRODES]
    unit = 1.0
    if unknown := [row for row in rows if not stated[row]]:
        some = samples[unknown, units.middle(samples.shape[1], rate)]
        unit, remark = units.guess(np.nan_to_num(some), rate)
        remarks.append(remark)
    for row in rows:
        samples[row] *= stated[row] or unit
    raw = mne.io.RawArray(samples, mne.create_info(names, rate, kinds))

    starts = np.array([first for first, _ in eeg["info"]["segments"][1:]])
    for text in JOIN:
        raw.annotations.append(starts / rate, np.zeros(len(starts)), [text] * len(starts))
    if len(starts):
        remarks.append(f"The stream has {len(starts) + 1} stretches. Each break is a join.")
    others = [it for it in streams if it is not eeg]
    outside = sum(_annotate(raw, eeg["time_stamps"], it) for it in others if _holds_markers(it))
    warnings = []
    if outside:
        warnings.append(f"{outside} of the markers fall where there is no EEG, and are left out.")
    if faults or "footer" not in eeg:
        warnings.append("The file is damaged or was cut short, and was read as far as it goes.")
    left = listed([_field(it, "name") for it in others if not _holds_markers(it)])
    unread = (f"These streams are left out: {left}.",) if left else ()
    return Source(raw, [path], None, tuple(remarks), tuple(warnings), unread)


@contextmanager
def _faults() -> Iterator[list[logging.LogRecord]]:
    """Keep pyxdf quiet. The list collects its errors, after each of which it skips some data."""
    heard: list[logging.LogRecord] = []

    def hear(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            heard.append(record)
        return False

    logger = logging.getLogger("pyxdf.pyxdf")
    logger.addFilter(hear)
    try:
        yield heard
    finally:
        logger.removeFilter(hear)


def _field(stream: Stream, name: str) -> str:
    return _text(stream["info"], name)


def _text(element: Any, name: str) -> str:
    return str(next(iter(_children(element, name)), "")).strip()


def _children(element: Any, name: str) -> list[Any]:
    """pyxdf gives an XML element as a dict of lists, and an empty one as None."""
    return list(filter(None, element.get(name, ()))) if isinstance(element, dict) else []


def _is_signal(stream: Stream) -> bool:
    return (
        _field(stream, "channel_format") != "string" and float(_field(stream, "nominal_srate")) > 0
    )


def _holds_markers(stream: Stream) -> bool:
    is_text = _field(stream, "channel_format") == "string"
    is_called_so = _field(stream, "type").lower().startswith(("marker", "event", "trigger", "stim"))
    return is_text or (
        not _is_signal(stream) and (is_called_so or _field(stream, "channel_count") == "1")
    )


def _chosen(path: Path, streams: list[Stream], wanted: str | None) -> Stream:
    signals = list(filter(_is_signal, streams))
    if not signals:
        raise InputError(f"{path} has no stream of samples at a fixed rate. Check the recording.")
    if wanted is None:
        found = [it for it in signals if TYPES.get(_field(it, "type").lower()) == "eeg"] or signals
    else:
        found = [
            it for it in signals if wanted in (_field(it, "name"), str(it["info"]["stream_id"]))
        ]
    if len(found) != 1:
        choices = ", ".join(f"{it['info']['stream_id']} ({_field(it, 'name')})" for it in signals)
        raise InputError(
            f"{path} has the streams {choices}. Give the number or the name of the one to clean "
            f"with {option('stream')}."
        )
    return found[0]


def _rate(stream: Stream) -> tuple[float, list[str]]:
    stated, measured = float(_field(stream, "nominal_srate")), stream["info"]["effective_srate"]
    if not measured > 0 or abs(measured / stated - 1) < SAME_RATE:
        return stated, []
    rate = round(float(measured), 2)
    return rate, [f"The stream states {stated:g} Hz, but its times show {rate:g}, which is used."]


def _channels(stream: Stream) -> tuple[list[str], list[str], list[float | None]]:
    """Return the names, the types, and the volts in a unit where that is stated."""
    count = stream["time_series"].shape[1]
    described = [
        channel
        for description in _children(stream["info"], "desc")
        for channels in _children(description, "channels")
        for channel in _children(channels, "channel")
    ]
    if len(described) != count:
        described = [None] * count
    names = [_text(it, "label") or f"ch{k}" for k, it in enumerate(described, start=1)]
    kinds = [
        TYPES.get(kind.lower(), type_of(kind) if type_of(kind) != "eeg" else "misc")
        if kind
        else "eeg"
        for kind in (_text(it, "type") for it in described)
    ]
    kinds = [
        type_of(name) if kind == "eeg" else kind for name, kind in zip(names, kinds, strict=True)
    ]
    spelt = (_text(it, "unit").lower().removesuffix("s").removesuffix("olt") for it in described)
    return names, kinds, [(units.VOLTS | {"milliv": 1e-3}).get(unit) for unit in spelt]


def _annotate(raw: mne.io.BaseRaw, clock: Real, markers: Stream) -> int:
    """Put each marker on the sample with the nearest time. Return how many have none near."""
    times, rate = markers["time_stamps"], raw.info["sfreq"]
    order = np.argsort(clock, kind="stable")  # a clock can be set back
    nearest = order[np.rint(np.interp(times, clock[order], np.arange(len(clock)))).astype(int)]
    inside = np.abs(clock[nearest] - times) <= 1 / rate
    texts = np.array(["/".join(map(_spelt, row)) for row in markers["time_series"]], dtype=object)
    raw.annotations.append(nearest[inside] / rate, np.zeros(inside.sum()), list(texts[inside]))
    return int(np.sum(~inside))


def _spelt(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:.10g}"
