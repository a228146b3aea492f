"""BrainVision. The header and the markers are copied, and the data file is edited."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import fsdecode, fsencode
from pathlib import Path
from tempfile import TemporaryDirectory

import mne
import numpy as np

from bss.arrays import Real
from bss.eeg.formats import notes
from bss.eeg.formats.brainvision_markers import NO_MARKERS, add_markers
from bss.eeg.formats.brainvision_samples import FLOAT, LaidOutRaw, Layout
from bss.eeg.formats.events import Event
from bss.eeg.formats.source import BLOCK, Source, companion, decoded, mix_ups, truncated
from bss.eeg.preprocessing import units
from bss.eeg.recording import Recording, samples_of
from bss.errors import InputError

DTYPES = {b"INT_16": "i2", b"UINT_16": "u2", b"INT_32": "i4", b"IEEE_FLOAT_32": "f4"}
# The values that can be read, for the settings that decide what the samples mean.
SUPPORTED = {
    b"DataType": (b"TIMEDOMAIN",),
    b"DataFormat": (b"BINARY", b"ASCII"),
    b"DataOrientation": (b"MULTIPLEXED", b"VECTORIZED"),
}
SUPPORTED_IN_BINARY = {
    b"BinaryFormat": tuple(DTYPES),
    b"UseBigEndianOrder": (b"NO", b"YES"),
    b"ChannelOffset": (b"0",),
    b"SegmentHeaderSize": (b"0",),
}
SUPPORTED_IN_TEXT = {b"DataOrientation": (b"MULTIPLEXED",), b"SkipColumns": (b"0",)}
UNIT = re.compile(rb"(?m)^(Ch\d+=(?:[^,\r\n]*,){3})([^,\r\n]+)")
SPELLINGS = {1.0: b"V", 1e-3: b"mV", 1e-6: b"uV", 1e-9: b"nV"}


def files_of(path: Path) -> list[Path]:
    header = path.read_bytes()
    names = (_setting(header, key) for key in (b"DataFile", b"MarkerFile"))
    return [path, *(companion(path, _decode(name, header)) for name in names if name)]


def read(path: Path) -> Source:
    header, files = path.read_bytes(), files_of(path)
    _require_supported(path, header)
    layout = _layout(header, files[1]) if _is_binary(header) else None
    raw = _read_with_mne(header, files)
    if layout and not layout.is_plain:
        raw = LaidOutRaw(raw, layout)
    markers = files[2].read_bytes() if files[2:] else b""
    last = max(map(int, re.findall(rb"(?m)^Mk\d+=[^,]*,[^,]*,(\d+)", markers)), default=0)
    if last > raw.n_times + raw.info["sfreq"]:
        raise truncated(files[1], f"enough for the marker at sample {last}")
    notes.apply_comments(raw, decoded(header.partition(b"[Comment]")[2]))
    return Source(raw, files, partial(_write, files, layout), warnings=mix_ups(files), mark=_mark)


def _is_binary(header: bytes) -> bool:
    return _setting(header, b"DataFormat").upper() == b"BINARY"


def _require_supported(path: Path, header: bytes) -> None:
    supported = SUPPORTED | (SUPPORTED_IN_BINARY if _is_binary(header) else SUPPORTED_IN_TEXT)
    if _setting(header, b"BinaryFormat").upper() == b"IEEE_FLOAT_32":
        supported[b"UseBigEndianOrder"] = (b"NO",)  # programs disagree on whether floats heed it
    for key, values in supported.items():
        if (value := _setting(header, key)) and value.upper() not in values:
            raise InputError(
                f"{path} has {key.decode()}={decoded(value)}, which cannot be read. Export the "
                f"recording with {key.decode()}={b' or '.join(values).decode()}."
            )


def _layout(header: bytes, data: Path) -> Layout:
    order = ">" if _setting(header, b"UseBigEndianOrder").upper() == b"YES" else "<"
    dtype = np.dtype(order + DTYPES[_setting(header, b"BinaryFormat").upper()])
    vectorised = _setting(header, b"DataOrientation").upper() == b"VECTORIZED"
    keys = b"NumberOfChannels", b"DataPoints", b"DataOffset", b"TrailerSize"
    n_channels, stated, offset, trailer = (int(_setting(header, key) or 0) for key in keys)
    frame, size = dtype.itemsize * n_channels, data.stat().st_size
    n_samples, rest = divmod(size - offset - trailer, frame)
    if n_samples < stated:
        raise truncated(data, str(offset + stated * frame + trailer))
    if stated and (vectorised or rest):  # the count tells where each channel starts and ends
        n_samples, trailer = stated, size - offset - stated * frame
    elif rest or n_samples < 1:
        besides = f" and {offset + trailer} more" if offset + trailer else ""
        raise truncated(data, f"a multiple of {frame}{besides}")
    return Layout(dtype, (n_channels, n_samples), vectorised, offset, trailer)


def _read_with_mne(header: bytes, files: list[Path]) -> mne.io.BaseRaw:
    # MNE takes a relative path to start from the header's folder.
    companions = (str(file.absolute()) for file in files[1:])
    overrides = dict(zip(("data_fname", "marker_fname"), companions, strict=False))
    if _setting(header, b"BinaryFormat") == b"UINT_16":
        overrides["binary_format"] = "INT_16"
    if (respelt := UNIT.sub(_respelt, header)) == header:
        return mne.io.read_raw_brainvision(files[0], overrides=overrides)
    with TemporaryDirectory() as folder:
        (copy := Path(folder, files[0].name)).write_bytes(respelt)
        return mne.io.read_raw_brainvision(copy, overrides=overrides)


def _respelt(channel: re.Match[bytes]) -> bytes:
    """MNE takes a channel for no EEG unless its unit is spelt just so, and not with a Greek mu."""
    unit = decoded(channel[2])
    volts = units.VOLTS.get(unit.strip().lower())
    return channel[1] + SPELLINGS[volts] if volts and unit != "µV" else channel[0]


def _setting(header: bytes, key: bytes) -> bytes:
    found = re.search(rb"(?mi)^" + key + rb" *=([^\r\n]*)", header)
    return found[1].strip() if found else b""


def _decode(name: bytes, header: bytes) -> str:
    utf8 = _setting(header, b"Codepage").upper() != b"ANSI"
    return fsdecode(name) if utf8 else name.decode("cp1252")


def _with_setting(header: bytes, key: bytes, value: bytes) -> bytes:
    return re.sub(rb"(?mi)^(" + key + rb" *=)[^\r\n]*", lambda found: found[1] + value, header)


def _write(
    files: list[Path], layout: Layout | None, cleaned: Recording, rows: Sequence[int], path: Path
) -> None:
    header = files[0].read_bytes()
    data = path.with_suffix(".dat" if files[1].suffix.lower() == ".dat" else ".eeg")
    markers = path.with_suffix(".vmrk")
    if layout is None:  # samples as text become floats
        (samples_of(cleaned)[0] / _steps(cleaned)[:, None]).T.astype(FLOAT).tofile(data)
        header = _as_binary(header)
    elif _write_samples(files[1], layout, cleaned, list(rows), data) != layout:
        header = _with_setting(header, b"BinaryFormat", b"IEEE_FLOAT_32")
        header = _with_setting(header, b"UseBigEndianOrder", b"NO")

    def pointing_here(text: bytes) -> bytes:
        ansi = _setting(text, b"Codepage").upper() == b"ANSI"
        for key, file in ((b"DataFile", data), (b"MarkerFile", markers)):
            if _setting(text, key):
                name = file.name.encode("cp1252", "replace") if ansi else fsencode(file.name)
                text = _with_setting(text, key, name)
        return text

    path.write_bytes(pointing_here(header))
    if files[2:]:
        markers.write_bytes(pointing_here(files[2].read_bytes()))


def _mark(path: Path, raw: Recording, events: Sequence[Event]) -> None:
    if not (markers := path.with_suffix(".vmrk")).exists():
        markers.write_bytes(fsencode(NO_MARKERS.format(files_of(path)[1].name)))
        header = re.sub(rb"(?mi)^MarkerFile *=.*\n", b"", path.read_bytes())
        line = re.compile(rb"(?mi)^DataFile( *=.*)\.\w+(\s*?\n)")
        path.write_bytes(line.sub(rb"\g<0>MarkerFile\1.vmrk\2", header))
    add_markers(markers, raw, events)


def _as_binary(header: bytes) -> bytes:
    header = _with_setting(header, b"DataFormat", b"BINARY")
    return re.sub(
        rb"(?is)\[ASCII Infos\].*?(?=\n\[)", b"[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32\n", header
    )


def _steps(recording: Recording) -> Real:
    """Return what a stored 1 stands for in each channel."""
    return np.array([channel["cal"] * channel["range"] for channel in recording.info["chs"]])


def _write_samples(
    original: Path, layout: Layout, cleaned: Recording, rows: list[int], path: Path
) -> Layout:
    """Write the data file, and return its layout: integers that would clip become floats."""
    values, steps = samples_of(cleaned)[0], _steps(cleaned)
    if layout.dtype == FLOAT or all(_fits(values[k] / steps[k], layout.dtype) for k in rows):
        shutil.copyfile(original, path)
    else:
        layout.copy_as_floats(original, path)
        layout = replace(layout, dtype=FLOAT)
    stored = layout.open(path, "r+")
    for start in range(0, stored.shape[1], BLOCK):
        block = values[rows, start : start + BLOCK] / steps[rows, None]
        stored[rows, start : start + BLOCK] = block if layout.dtype == FLOAT else block.round()
    stored.flush()
    return layout


def _fits(values: Real, dtype: np.dtype) -> bool:
    return np.iinfo(dtype).min <= round(values.min()) and round(values.max()) <= np.iinfo(dtype).max
