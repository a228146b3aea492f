"""Writing a recording in another format than it came in."""

import warnings
from math import prod
from pathlib import Path
from typing import Any

import mne
import numpy as np

from bss import tables
from bss.arrays import Array
from bss.eeg.formats import edf, fif
from bss.eeg.recording import Recording, samples_of, shape_of
from bss.errors import InputError, SeparationWarning

SUFFIXES = {"edf": ".edf", "bdf": ".bdf", "brainvision": ".vhdr", "eeglab": ".set", "fif": ".fif",
            "csv": ".csv"}  # fmt: skip
MATLAB_LIMIT = 2**31  # bytes in one variable of a version 5 file


def check(recording: Recording, format: str) -> None:
    if isinstance(recording, mne.BaseEpochs) and format not in ("eeglab", "fif"):
        raise InputError(f"Epochs cannot be written as {format}. Choose eeglab or fif.")
    if format != "fif" and "meg" in recording:
        raise InputError(f"MEG channels cannot be written as {format}. Choose fif.")
    if format == "eeglab" and 4 * prod(shape_of(recording)) > MATLAB_LIMIT:
        raise InputError("A .set file holds 2 GB of samples, and this is more. Choose fif.")
    if format in ("edf", "bdf", "fif") and (
        unfit := [name for name in recording.ch_names if not name.isascii()]
    ):
        raise InputError(
            f"{format} allows only ASCII names, not {unfit[0]!r}. Choose brainvision or eeglab."
        )
    if format in ("edf", "bdf") and (
        unfit := [name for name in recording.ch_names if len(name) > 16]
    ):
        raise InputError(f"{format} allows names of 16 characters, not {unfit[0]!r}. Choose fif.")


def write(recording: Recording, format: str, path: Path) -> None:
    if format == "fif":
        return fif.write(recording, (), path)
    writer = {"brainvision": _brainvision, "eeglab": _eeglab, "csv": _csv}.get(format, _edf)
    writer(recording, path)


def _scales(recording: Recording) -> list[float]:
    """Return the factors that turn volts into microvolts, and leave other units alone."""
    volts = mne.io.constants.FIFF.FIFF_UNIT_V
    kinds = zip(recording.info["chs"], recording.get_channel_types(), strict=True)
    return [1e6 if channel["unit"] == volts and kind != "stim" else 1 for channel, kind in kinds]


def _events(raw: Recording) -> list[tuple[float, float, str]]:
    notes = raw.annotations
    onsets = (notes.onset - raw.first_time).tolist()
    return list(zip(onsets, notes.duration.tolist(), map(str, notes.description), strict=True))


def _edf(raw: Recording, path: Path) -> None:
    import edfio

    bdf, rate = path.suffix == ".bdf", raw.info["sfreq"]
    limit, record = 2 ** (23 if bdf else 15), _record_length(raw.n_times, rate)
    if padding := -raw.n_times % record:
        message = (
            f"{path.name} holds whole records, so its last sample is repeated {padding} times."
        )
        warnings.warn(message, SeparationWarning, stacklevel=1)
    signals: list[Any] = []
    rows = zip(raw.ch_names, raw.get_channel_types(), samples_of(raw)[0], _scales(raw), strict=True)
    for name, kind, row, scale in rows:
        values = np.pad(np.nan_to_num(row) * scale, (0, padding), mode="edge")
        low, high = edf.outward(values.min(), max(values.max(), values.min() + 1e-3))
        if kind == "stim":  # a step of exactly 1
            low = values.min() if np.abs(values).max() >= limit else -limit
            high = low + 2 * limit - 1
            if values.max() > high:
                raise InputError(
                    f"The triggers in {name} are too large for {path.suffix}. Choose fif."
                )
        if low <= -1e7 or high >= 1e8:  # the header has eight characters for each
            raise InputError(f"The values in {name} are too large for {path.suffix}. Choose fif.")
        signals.append(
            (edfio.BdfSignal if bdf else edfio.EdfSignal)(
                values, rate, label=name, physical_dimension="uV" if scale > 1 else "",
                physical_range=(low, high),
            )
        )  # fmt: skip
    start = raw.info["meas_date"]
    start = start if start and 1985 <= start.year < 2085 else None
    (edfio.Bdf if bdf else edfio.Edf)(
        signals,
        recording=edfio.Recording(startdate=start.date() if start else None),
        starttime=start.time().replace(microsecond=0) if start else None,
        data_record_duration=record / rate,
        annotations=[edfio.EdfAnnotation(*event) for event in _events(raw)],
    ).write(path)


def _record_length(n_times: int, rate: float) -> int:
    """Return the samples in a record, whose duration must be exact in eight characters."""
    exact = [n for n in range(1, int(10 * rate) + 1) if round(n / rate, 6) == n / rate < 10]
    exact = [n for n in exact if n / (n / rate) == rate]  # as a reader will work it out
    if not exact:
        raise InputError(f"EDF and BDF cannot state a rate of {rate} Hz. Choose fif.")
    return min(exact, key=lambda n: (-n_times % n, abs(n - rate)))


def _brainvision(raw: Recording, path: Path) -> None:
    from pybv import write_brainvision

    rate, events = raw.info["sfreq"], []
    for onset, duration, text in _events(raw):
        first = min(round(onset * rate), raw.n_times - 1)
        length = min(round(duration * rate), raw.n_times - first)
        text = " ".join(text.splitlines()).replace(",", r"\1")  # the format's escape; pybv has none
        events.append({"onset": first, "duration": length, "description": text, "type": "Comment"})
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Encountered unsupported")  # the triggers' lack of a unit
        write_brainvision(
            data=samples_of(raw)[0], sfreq=rate, ch_names=raw.ch_names, fname_base=path.stem,
            folder_out=path.parent, events=events or None, resolution=1.0,
            unit=["µV" if scale > 1 else "n/a" for scale in _scales(raw)],
            meas_date=raw.info["meas_date"],
        )  # fmt: skip


def _eeglab(recording: Recording, path: Path) -> None:
    if isinstance(recording, mne.BaseEpochs):
        return recording.export(path, verbose="error")
    from eeglabio.raw import export_set

    # MNE's own export drops the trigger channel.
    right, front, up = np.array([channel["loc"][:3] for channel in recording.info["chs"]]).T
    places = np.column_stack([front, -right, up]) if np.nan_to_num(up).any() else None
    onsets, durations, texts = (
        zip(*events, strict=True) if (events := _events(recording)) else [()] * 3
    )
    export_set(
        str(path), _for_eeglab(recording), recording.info["sfreq"], recording.ch_names, places,
        [list(texts), np.array(onsets), np.array(durations)] if events else None,
        ch_types=[kind.upper() for kind in recording.get_channel_types()],
    )  # fmt: skip


def _for_eeglab(raw: Recording) -> Array:
    """Round triggers up to the file's 32-bit microvolts: MNE would take 1076.99997 for 1076."""
    samples, rows = samples_of(raw)[0], mne.pick_types(raw.info, stim=True, exclude=())
    stored = (1e6 * samples[rows]).astype(np.float32)
    low = 1e-6 * stored.astype(np.float64) < samples[rows]
    if low.any():
        samples = samples.copy()
        samples[rows] = np.where(low, np.nextafter(stored, np.inf), stored).astype(np.float64) / 1e6
    return samples


def _csv(raw: Recording, path: Path) -> None:
    rate, scales, notes = raw.info["sfreq"], np.array(_scales(raw)), dict[int, list[str]]()
    for onset, _, text in _events(raw):
        notes.setdefault(min(round(onset * rate), raw.n_times - 1), []).append(text)
    rows = (
        [k / rate, *(sample * scales).tolist(), *([" | ".join(notes.get(k, []))] if notes else [])]
        for k, sample in enumerate(samples_of(raw)[0].T)
    )
    tables.write(path, ["time (s)", *raw.ch_names, *(["event"] if notes else [])], rows)
