"""What a study says of a recording: its channels, positions, mains frequency and bad spans."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mne
import numpy as np
from mne_bids import events_file_to_annotation_kwargs
from mne_bids.config import ALLOWED_SPACES, BIDS_COORDINATE_UNITS, BIDS_TO_MNE_FRAMES
from mne_bids.dig import _read_dig_bids
from mne_bids.read import _handle_channels_reading
from mne_bids.utils import _get_ch_type_mapping

from bss.eeg.channels import describe, key, listed
from bss.eeg.formats import mne_warnings
from bss.eeg.formats.bids.layout import entities, inherited
from bss.eeg.formats.bids.text import MISSING, Row, Tsv, as_json, merged
from bss.eeg.formats.source import Source
from bss.eeg.preprocessing.joins import JOIN
from bss.eeg.recording import Recording
from bss.errors import InputError

# MNE-BIDS knows most of BIDS's types, and reads any other as "misc".
OTHER_TYPES = {"ADC", "AUDIO", "DAC", "HLU", "OTHER", "PD", "PPG", "REF", "SYSCLOCK"}
TYPES = OTHER_TYPES | _get_ch_type_mapping(fro="bids", to="mne").keys()


@dataclass(frozen=True, eq=False)
class Sidecars:
    """The files that apply to one recording. The nearest table counts, and every JSON file."""

    study: Path
    recording: Path

    def all(self, ending: str) -> list[Path]:
        return inherited(self.study, self.recording, ending)

    def nearest(self, ending: str) -> Path | None:
        return next(reversed(self.all(ending)), None)

    @cached_property
    def positions(self) -> list[Path]:
        """The table of electrodes and its coordinate system, as far as they are there."""
        tables, systems = self.all("electrodes.tsv"), self.all("coordsystem.json")
        if not tables:
            return []
        # Of several spaces, the head's own needs no landmarks to be understood.
        equals = [path for path in tables if path.parent == tables[-1].parent]
        on_head = [p for p in equals if BIDS_TO_MNE_FRAMES.get(_space(p)) in ("head", "ctf_head")]
        table = (on_head or equals)[-1]
        alike = [path for path in systems if _space(path) == _space(table)]
        return [table, *(alike or [path for path in systems if not _space(path)])[-1:]]

    @property
    def files(self) -> list[Path]:
        """Those that the results depend on."""
        tables = filter(None, map(self.nearest, ("channels.tsv", "events.tsv")))
        fields = (
            path for kind in ("eeg", "channels", "events") for path in self.all(f"{kind}.json")
        )
        return [*tables, *fields, *self.positions]

    @cached_property
    def fields(self) -> dict[str, Any]:
        """Those of eeg.json."""
        fields = merged(self.all("eeg.json"))
        if "PowerLineFrequency" in fields:
            fields["PowerLineFrequency"] = _frequency(fields["PowerLineFrequency"])
        return fields

    def channels(self, recording: Recording) -> tuple[Tsv, list[str]]:
        """Return channels.tsv with the recording's names and order, and warnings on mismatches."""
        path = self.nearest("channels.tsv")
        table = Tsv.read(path, "name") if path else Tsv(["name", "type", "units"], [])
        places = _matched(recording.ch_names, table.column("name"))
        rows = _rows_from_header(recording)
        for row, k in zip(rows, places, strict=True):
            stated = {} if k is None else table.rows[k]
            if stated.get("type", "").lower() in ("", MISSING):  # as EEGLAB exports leave it
                stated = stated | {"type": row["type"]}
            row |= stated | {"name": row["name"]}
        mismatches = {
            "lists channels that are not there": [
                name for k, name in enumerate(table.column("name")) if k not in places
            ],
            "lacks these channels": [
                name for name, k in zip(recording.ch_names, places, strict=True) if k is None
            ],
            "has no type of BIDS's for these, which are not cleaned": [
                row["name"] for row in rows if not _is_type(row["type"])
            ],
        }
        warnings = [
            f"{path.name} {fault}: {listed(names)}."
            for fault, names in mismatches.items()
            if path and names
        ]
        return table.with_rows(rows), warnings

    def applied_to(self, source: Source) -> Source:
        """Change the source's recording as the sidecars say, and count them among its files."""
        recording, warnings = source.recording, list[str]()
        # MNE-BIDS would put a lock file beside each JSON file that it reads, so it gets copies.
        with TemporaryDirectory() as name, mne_warnings.losses():
            folder = Path(name)
            if path := self.nearest("channels.tsv"):
                table, warnings = self.channels(recording)
                (copy := folder / path.name).write_bytes(table.encoded())
                _handle_channels_reading(copy, recording)
            if self.positions:
                warnings += self._place(recording, folder)
            if (path := self.nearest("events.tsv")) and isinstance(recording, mne.io.BaseRaw):
                _mark_breaks(recording, path, folder)
        if (mains := self.fields.get("PowerLineFrequency", MISSING)) != MISSING:
            recording.info["line_freq"] = mains
        return replace(
            source, files=source.files + self.files, warnings=(*source.warnings, *warnings)
        )

    def _place(self, recording: Recording, folder: Path) -> list[str]:
        """Give the electrodes their positions. Return any warnings."""
        path, system = self.positions[0], merged(self.positions[1:])
        table = Tsv.read(path, "name", "x", "y")
        places = _matched(recording.ch_names, table.column("name"))
        rows = [
            {"name": name} | {axis: table.rows[k].get(axis, "") for axis in "xyz"}
            for name, k in zip(recording.ch_names, places, strict=True)
            if k is not None
            and all(table.rows[k].get(axis, "") not in ("", MISSING) for axis in "xyz")
        ]
        if not rows:
            named = any(k is not None for k in places)
            return [] if named else [f"{path.name} names none of the channels, and was not used."]
        # Where the axes or the unit are not stated, the names and the size of a head tell them.
        space, unit = system.get("EEGCoordinateSystem"), system.get("EEGCoordinateUnits")
        stated = {
            "EEGCoordinateSystem": space if space in ALLOWED_SPACES["eeg"] else "Other",
            "EEGCoordinateUnits": unit if unit in BIDS_COORDINATE_UNITS else MISSING,
        }
        (electrodes := folder / "electrodes.tsv").write_bytes(Tsv(list(rows[0]), rows).encoded())
        (coordinates := folder / "coordsystem.json").write_bytes(as_json(stated))
        try:
            _read_dig_bids(electrodes, coordinates, "eeg", recording)
        except ValueError as error:
            raise InputError(f"Cannot read the positions in {path}: {error}. Mend it.") from None
        return []


def _is_type(stated: str) -> bool:
    return stated.upper() in TYPES or stated.upper().startswith("MEG")


def _space(path: Path) -> str | None:
    return entities(path).get("space")


def _frequency(stated: Any) -> float | str:
    """Return a number, also for "50" or "50 Hz", or else n/a."""
    with suppress(ValueError):
        if 0 < (hertz := float(str(stated).lower().removesuffix("hz"))) < np.inf:
            return int(hertz) if hertz.is_integer() else hertz
    return MISSING


def _rows_from_header(recording: Recording) -> list[Row]:
    to_bids = _get_ch_type_mapping(fro="mne", to="bids")
    return [
        {"name": name, "type": to_bids.get(kind, "MISC")}
        for name, kind in zip(recording.ch_names, describe(recording.info).types, strict=True)
    ]


def _matched(names: list[str], stated: list[str]) -> list[int | None]:
    """Return each channel's row in a table: by its name, in any spelling, or else by its place."""
    spellings = Counter(map(key, stated))
    by_key = {key(name): k for k, name in enumerate(stated) if spellings[key(name)] == 1}
    exact = {name: k for k, name in enumerate(stated)}
    taken = {exact[name] for name in names if name in exact}
    by_key = {spelt: k for spelt, k in by_key.items() if k not in taken}
    places = [exact[name] if name in exact else by_key.pop(key(name), None) for name in names]
    in_order = len(names) == len(stated) and all(k in (None, row) for row, k in enumerate(places))
    return list(range(len(names))) if in_order else places


def _mark_breaks(raw: mne.io.BaseRaw, path: Path, folder: Path) -> None:
    """Add the bad spans and the joins in events.tsv to those in the file."""
    if not (table := Tsv.read(path, "onset", "duration")).rows:
        return
    (copy := folder / path.name).write_bytes(table.encoded())
    try:
        events = events_file_to_annotation_kwargs(copy)
    except (ValueError, IndexError) as error:
        raise InputError(f"Cannot read the times in {path}: {error}. Mend it.") from None
    rate, marks = raw.info["sfreq"], raw.annotations
    onsets = np.clip(events["onset"], 0, raw.n_times / rate)
    durations = np.clip(events["onset"] + events["duration"], 0, raw.n_times / rate) - onsets
    onsets += raw.first_time
    texts = events["description"]
    known = set(zip(np.rint(marks.onset * rate), marks.description, strict=True))
    new = [
        k
        for k, text in enumerate(texts)
        if text.lower().startswith("bad") or JOIN.search(text)
        if (np.rint(onsets[k] * rate), text) not in known
    ]
    marks.append(onsets[new], np.nan_to_num(durations[new]), texts[new])
