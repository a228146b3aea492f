"""A writer for each format, for recordings that came in another. Each says what it leaves out."""

import os
import warnings
from collections.abc import Iterator
from math import floor, log10
from pathlib import Path
from typing import Any

import mne
import numpy as np
import scipy

from bss import tables
from bss.arrays import Real
from bss.eeg.channels import listed
from bss.eeg.formats import notes
from bss.eeg.formats.brainvision_markers import add_markers
from bss.eeg.formats.edf import outward
from bss.eeg.formats.edf_events import OF_CHANNEL
from bss.eeg.formats.events import events_of
from bss.eeg.formats.fif import write as save_fif
from bss.eeg.formats.table_events import BETWEEN_EVENTS
from bss.eeg.recording import Recording, samples_of
from bss.errors import InputError, SeparationWarning

MAT_TITLE = b"MATLAB 5.0 MAT-file, written by bss".ljust(116)
NARROWEST = 1e-4  # range of an EDF signal: Python spells smaller numbers with an exponent
EDF_YEARS = range(1985, 2085)  # which two digits stand for


def _warn(message: str) -> None:
    warnings.warn(message, SeparationWarning, stacklevel=1)


def _tell_losses(path: Path, losses: dict[str, object]) -> None:
    """Warn of those whose value is true."""
    if lost := [what for what, applies in losses.items() if applies]:
        _warn(f"{path.name} does not keep {'; '.join(lost)}. The recording's own format does.")


def _event_details(raw: Recording, channels_kept: bool = False) -> dict[str, object]:
    # The channels of a repair are in the summary.
    on_channels = any(event.channels and not event.is_repair for event in events_of(raw))
    return {
        "which channels an event is on": on_channels and not channels_kept,
        "the events' extra fields": any(raw.annotations.extras),
    }


def _scales(recording: Recording) -> list[float]:
    """Return the factors that turn volts into microvolts, and leave other units alone."""
    volts = mne.io.constants.FIFF.FIFF_UNIT_V
    kinds = zip(recording.info["chs"], recording.get_channel_types(), strict=True)
    return [1e6 if channel["unit"] == volts and kind != "stim" else 1 for channel, kind in kinds]


def fif(recording: Recording, path: Path) -> None:
    if isinstance(recording, mne.io.BaseRaw):
        onsets = recording.annotations.onset  # stored in single precision
        moved = np.abs(onsets.astype(np.float32) - onsets).max(initial=0)
        what = f"the events' exact times, which move by up to {1000 * moved:.2g} ms"
        _tell_losses(path, {what: moved * recording.info["sfreq"] >= 0.5})
    save_fif(recording, (), path)


def edf(raw: Recording, path: Path) -> None:
    import edfio

    bdf, rate = path.suffix == ".bdf", raw.info["sfreq"]
    record = _record_length(raw.n_times, rate)
    if padding := -raw.n_times % record:
        _warn(f"{path.name} holds whole records, so its last sample is repeated {padding} times.")
    signals: list[Any] = []
    on_channels, with_holes = notes.on_channels(raw), False
    rows = zip(raw.ch_names, raw.get_channel_types(), samples_of(raw)[0], _scales(raw), strict=True)
    for name, kind, row, scale in rows:
        finite = np.isfinite(row)
        with_holes |= not finite.all()
        values = np.pad(np.where(finite, row, 0) * scale, (0, padding), mode="edge")
        unit = "uV" if scale > 1 else ""
        if not unit and (power := _power_to_magnify(values)):
            values, unit = values * 10.0**power, f"1e-{power}"
            _warn(
                f"{name} is too small for {path.suffix}, so it is stored in units of {unit}. Other "
                "programs than bss may not apply that factor."
            )
        signals.append(
            (edfio.BdfSignal if bdf else edfio.EdfSignal)(
                values,
                rate,
                label=name,
                physical_dimension=unit,
                physical_range=_physical_range(values, name, kind, path.suffix),
                transducer_type=on_channels.get(name, ""),
            )
        )
    date = notes.start_of(raw)
    start = date if date and date.year in EDF_YEARS else None
    losses: dict[str, object] = {
        "a start before 1985 or after 2084": date != start,
        "missing values, which become 0": with_holes,
    }
    _tell_losses(path, losses | _event_details(raw, channels_kept=True))
    (edfio.Bdf if bdf else edfio.Edf)(
        signals,
        recording=edfio.Recording(startdate=start.date() if start else None),
        starttime=start.time() if start else None,
        data_record_duration=record / rate,
        annotations=[
            edfio.EdfAnnotation(event.onset, event.duration, text)
            for event in events_of(raw)
            for text in [event.line + OF_CHANNEL + name for name in event.channels] or [event.line]
        ],
    ).write(path)


def _power_to_magnify(values: Real) -> int:
    """Return 0, or the power of ten for values that would fill little of the narrowest range."""
    peak = np.abs(values).max()
    if not 0 < peak < 10 * NARROWEST or np.ptp(values) > NARROWEST / 10:
        return 0
    return -3 * floor(log10(peak) / 3)


def _physical_range(values: Real, name: str, kind: str, suffix: str) -> tuple[float, float]:
    low, high = outward(values.min(), max(values.max(), values.min() + NARROWEST))
    # edfio would spell an end that is nearer to 0 with an exponent, and overrun the field.
    if 0 < abs(low) < NARROWEST:
        low = -NARROWEST if low < 0 else 0
    if 0 < abs(high) < NARROWEST:
        high = NARROWEST if high > 0 else 0
    if kind == "stim":  # a step of exactly 1
        limit = 2**23 if suffix == ".bdf" else 2**15
        low = values.min() if np.abs(values).max() >= limit else -limit
        high = low + 2 * limit - 1
        if values.max() > high:
            raise InputError(f"The triggers in {name} are too large for {suffix}. Choose fif.")
    if low <= -1e7 or high >= 1e8:  # the header has eight characters for each
        raise InputError(f"The values in {name} are too large for {suffix}. Choose fif.")
    return low, high


def _record_length(n_times: int, rate: float) -> int:
    """Return the samples in a record, whose duration must be exact in eight characters."""
    exact = [n for n in range(1, int(10 * rate) + 1) if round(n / rate, 6) == n / rate < 10]
    exact = [n for n in exact if n / (n / rate) == rate]  # as a reader will work it out
    if not exact:
        raise InputError(f"EDF and BDF cannot state a rate of {rate} Hz. Choose fif.")
    return min(exact, key=lambda n: (-n_times % n, abs(n - rate)))


def brainvision(raw: Recording, path: Path) -> None:
    from pybv import write_brainvision

    samples, start = samples_of(raw)[0], notes.start_of(raw)
    if any(np.isinf(row).any() for row in samples):  # pybv refuses them
        samples = np.where(np.isinf(samples), np.nan, samples)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Encountered unsupported")  # the triggers' lack of a unit
        write_brainvision(
            data=samples, sfreq=raw.info["sfreq"], ch_names=raw.ch_names, fname_base=path.stem,
            folder_out=path.parent, resolution=1.0, meas_date=start,
            unit=["µV" if scale > 1 else "n/a" for scale in _scales(raw)],
        )  # fmt: skip
    with path.open("a", encoding="utf-8") as header:  # it ends in the section for comments
        header.write(notes.as_comments(raw))
    add_markers(path.with_suffix(".vmrk"), raw, events_of(raw))
    _tell_losses(path, _event_details(raw))


def eeglab(recording: Recording, path: Path) -> None:
    if isinstance(recording, mne.BaseEpochs):
        _eeglab_epochs(recording, path)
    else:
        _eeglab_raw(recording, path)
    with path.open("r+b") as file:
        file.write(MAT_TITLE)  # SciPy's has the time of day, so no two runs would be alike
        if comments := notes.as_comments(recording, notes.start_of(recording)):
            file.seek(0, os.SEEK_END)
            scipy.io.savemat(file, {"comments": comments})


def _eeglab_epochs(epochs: mne.BaseEpochs, path: Path) -> None:
    epochs.export(path, verbose="error")
    dropped = [name for name in ("epoc", "STI 014") if name in epochs.ch_names]  # by that export
    losses = {
        f"the channel {listed(dropped)}": dropped,
        "the start time": epochs.info["meas_date"],
        "the epochs' metadata": epochs.metadata is not None,
    }
    _tell_losses(path, losses)


def _eeglab_raw(raw: Recording, path: Path) -> None:
    from eeglabio.raw import export_set

    # MNE's own export drops the trigger channel.
    right, front, up = np.array([channel["loc"][:3] for channel in raw.info["chs"]]).T
    places = np.column_stack([front, -right, up]) if np.nan_to_num(up).any() else None
    columns = None
    if events := events_of(raw):
        onsets, durations, texts, _ = zip(*events, strict=True)
        columns = [list(texts), np.array(onsets), np.array(durations)]
    export_set(
        str(path), _for_eeglab(raw), raw.info["sfreq"], raw.ch_names, places, columns,
        ch_types=[kind.upper() for kind in raw.get_channel_types()],
    )  # fmt: skip
    _tell_losses(path, _event_details(raw))


def _for_eeglab(raw: Recording) -> Real:
    """Round triggers up to the file's 32-bit microvolts: MNE would take 1076.99997 for 1076."""
    samples, rows = samples_of(raw)[0], mne.pick_types(raw.info, stim=True, exclude=())
    stored = (1e6 * samples[rows]).astype(np.float32)
    low = 1e-6 * stored.astype(np.float64) < samples[rows]
    if low.any():
        samples = samples.copy()
        samples[rows] = np.where(low, np.nextafter(stored, np.inf), stored).astype(np.float64) / 1e6
    return samples


def csv(raw: Recording, path: Path) -> None:
    rate, scales, events = raw.info["sfreq"], np.array(_scales(raw)), events_of(raw)
    texts: dict[int, list[str]] = {}
    for event in events:
        texts.setdefault(event.sample(raw), []).append(event.text)

    def rows() -> Iterator[list[object]]:
        for k, sample in enumerate(samples_of(raw)[0].T):
            event_cell = [BETWEEN_EVENTS.join(texts.get(k, []))] if texts else []
            yield [k / rate, *(sample * scales).tolist(), *event_cell]

    tables.write(path, ["time (s)", *raw.ch_names, *(["event"] if texts else [])], rows())
    marked = list(notes.on_channels(raw))
    losses = {
        f"the type or the bad mark of {listed(marked)}": marked,
        "the start time": notes.start_of(raw),
        "how long events and bad spans last": any(event.duration * rate > 1.5 for event in events),
    }
    _tell_losses(path, losses | _event_details(raw))
