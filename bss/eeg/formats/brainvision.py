"""BrainVision. The header and the markers are copied, and the data file is edited."""

import re
import shutil
from collections.abc import Sequence
from functools import partial
from os import fsdecode, fsencode
from pathlib import Path

import mne
import numpy as np

from bss.arrays import Array
from bss.eeg.formats.source import BLOCK, Source, companion, truncated
from bss.eeg.recording import Recording, samples_of

DTYPES = {b"INT_16": "<i2", b"INT_32": "<i4", b"IEEE_FLOAT_32": "<f4"}


def read(path: Path) -> Source:
    header = path.read_bytes()
    names = (_setting(header, key) for key in (b"DataFile", b"MarkerFile"))
    files = [path, *(companion(path, _decode(name, header)) for name in names if name)]
    # MNE takes a relative path to start from the header's folder.
    companions = (file.absolute() for file in files[1:])
    overrides = dict(zip(("data_fname", "marker_fname"), companions, strict=False))
    raw = mne.io.read_raw_brainvision(path, overrides=overrides)
    if _setting(header, b"DataFormat").upper() == b"BINARY":
        frame = np.dtype(DTYPES[_setting(header, b"BinaryFormat")]).itemsize * len(raw.ch_names)
        size, stated = files[1].stat().st_size, int(_setting(header, b"DataPoints") or 0) * frame
        if size % frame or size < stated:
            raise truncated(files[1], str(stated or f"a multiple of {frame}"))
    markers = files[2].read_bytes() if files[2:] else b""
    last = max(map(int, re.findall(rb"(?m)^Mk\d+=[^,]*,[^,]*,(\d+)", markers)), default=0)
    if last > raw.n_times + raw.info["sfreq"]:
        raise truncated(files[1], f"enough for the marker at sample {last}")
    return Source(raw, files, partial(_write, files))


def _setting(header: bytes, key: bytes) -> bytes:
    found = re.search(rb"(?mi)^" + key + rb" *=([^\r\n]*)", header)
    return found[1].strip() if found else b""


def _decode(name: bytes, header: bytes) -> str:
    utf8 = _setting(header, b"Codepage").upper() != b"ANSI"
    return fsdecode(name) if utf8 else name.decode("cp1252")


def _with_setting(header: bytes, key: bytes, value: bytes) -> bytes:
    return re.sub(rb"(?mi)^(" + key + rb" *=)[^\r\n]*", lambda found: found[1] + value, header)


def _write(files: list[Path], cleaned: Recording, rows: Sequence[int], path: Path) -> None:
    header = files[0].read_bytes()
    original: Path | None = files[1]
    if _setting(header, b"DataFormat").upper() != b"BINARY":  # samples as text become floats
        header, original = _as_binary(header), None
    data = path.with_suffix(".dat" if files[1].suffix.lower() == ".dat" else ".eeg")
    markers = path.with_suffix(".vmrk")
    header = _write_samples(original, header, cleaned, list(rows), data)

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


def _as_binary(header: bytes) -> bytes:
    header = _with_setting(header, b"DataFormat", b"BINARY")
    return re.sub(
        rb"(?is)\[ASCII Infos\].*?(?=\n\[)", b"[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32\n", header
    )


def _write_samples(
    original: Path | None, header: bytes, cleaned: Recording, rows: list[int], path: Path
) -> bytes:
    """Write the data file, and return its header: integers that would clip become floats."""
    values, dtype = samples_of(cleaned)[0], np.dtype(DTYPES[_setting(header, b"BinaryFormat")])
    cals = np.array([channel["cal"] * channel["range"] for channel in cleaned.info["chs"]])
    if original is None:
        (values / cals[:, None]).T.astype(dtype).tofile(path)
    elif dtype.kind == "i" and not all(_fits(values[row] / cals[row], dtype) for row in rows):
        np.memmap(original, dtype, "r").astype("<f4").tofile(path)
        header, dtype = _with_setting(header, b"BinaryFormat", b"IEEE_FLOAT_32"), np.dtype("<f4")
    else:
        shutil.copyfile(original, path)
    vectorised = _setting(header, b"DataOrientation").upper() == b"VECTORIZED"
    stored = np.memmap(path, dtype, "r+", shape=values.shape, order="C" if vectorised else "F")
    for start in range(0, stored.shape[1], BLOCK):
        block = values[rows, start : start + BLOCK] / cals[rows, None]
        stored[rows, start : start + BLOCK] = block.round() if dtype.kind == "i" else block
    stored.flush()
    return header


def _fits(values: Array, dtype: np.dtype) -> bool:
    return np.iinfo(dtype).min <= round(values.min()) and round(values.max()) <= np.iinfo(dtype).max
