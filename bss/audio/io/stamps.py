"""Broadcast WAV's time stamp, by which an editor puts a file in its place (EBU Tech 3285).

libsndfile reads and writes the `bext` chunk of WAV and RF64. soundfile has no method for that, so
the commands go through its binding, as its own commands do.
"""

import ctypes
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import soundfile

import bss

GET_BROADCAST_INFO, SET_BROADCAST_INFO = 0x10F0, 0x10F1  # as in sndfile.h


class Stamp(NamedTuple):
    time_reference: int  # the first sample's count since midnight
    date: bytes  # of origination, as yyyy-mm-dd
    time: bytes  # as hh:mm:ss


class _BroadcastInfo(ctypes.Structure):
    """SF_BROADCAST_INFO of sndfile.h."""

    _fields_ = (
        ("description", ctypes.c_char * 256),
        ("originator", ctypes.c_char * 32),
        ("originator_reference", ctypes.c_char * 32),
        ("origination_date", ctypes.c_char * 10),
        ("origination_time", ctypes.c_char * 8),
        ("time_reference_low", ctypes.c_uint32),
        ("time_reference_high", ctypes.c_uint32),
        ("version", ctypes.c_short),
        ("umid_loudness_and_reserved", ctypes.c_char * 254),
        ("coding_history_size", ctypes.c_uint32),
        ("coding_history", ctypes.c_char * 256),
    )


def read_stamp(file: soundfile.SoundFile) -> Stamp | None:
    info = _BroadcastInfo()
    if not _command(file, GET_BROADCAST_INFO, info):
        return None
    samples = info.time_reference_high << 32 | info.time_reference_low
    return Stamp(samples, info.origination_date, info.origination_time)


def outputs_reference(inputs: Sequence[Mapping[str, Any]]) -> tuple[int, int] | None:
    """Return which of a summary's inputs stamps the outputs, and their time reference.

    It is the first with a stamp, unless by that stamp the outputs would start before midnight.
    """
    for index, file in enumerate(inputs):
        if file.get("time_reference") is not None:  # earlier summaries have none
            seconds = file["time_reference"] / file["rate"] + file["offset_seconds"]
            if seconds >= 0:
                return index, round(seconds * inputs[0]["rate"])
    return None


def write_stamp(file: soundfile.SoundFile, stamp: Stamp) -> None:
    """Stamp a file that has no samples yet. The time reference counts samples at its rate."""
    high, low = divmod(stamp.time_reference, 2**32)
    info = _BroadcastInfo(
        originator=f"bss {bss.__version__}".encode()[:32],
        origination_date=stamp.date,
        origination_time=stamp.time,
        time_reference_low=low,
        time_reference_high=high,
    )
    if not _command(file, SET_BROADCAST_INFO, info):
        raise OSError("Cannot write the time stamp: the disk may be full")


def _command(file: soundfile.SoundFile, command: int, info: _BroadcastInfo) -> bool:
    data = soundfile._ffi.from_buffer(info)
    return bool(soundfile._snd.sf_command(file._file, command, data, ctypes.sizeof(info)))
