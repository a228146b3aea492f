"""Cleaning one file into a folder. A job and its outcome are plain data, for any worker to take."""

import hashlib
import json
import os
import re
import warnings
from dataclasses import asdict, dataclass, field, replace
from math import prod
from pathlib import Path
from typing import Any, Literal

import bss
from bss.eeg import formats, saved
from bss.eeg.cleaned import Cleaned
from bss.eeg.formats import convert
from bss.eeg.formats.source import Source
from bss.eeg.pipeline import clean
from bss.eeg.recording import shape_of
from bss.errors import InputError, SeparationWarning
from bss.outputs import publishing

VERSION = 1
RULES = 2  # Raise it when results of the earlier rules should be cleaned anew.
MOST_BYTES_IN_MEMORY = 1 << 30  # a longer recording is cleaned in a scratch file
SUMMARY_SUFFIX, REPORT_SUFFIX = "_summary.json", "_report.html"
COMPANIONS = {".vhdr": r"\.vmrk|\.eeg|\.dat", ".set": r"\.fdt"}


@dataclass(frozen=True)
class Options:
    """Everything besides the recording that decides the results."""

    method: str | None = None
    remove: Literal["partial", "whole"] = "partial"
    format: str | None = None
    rate: float | None = None
    channels: list[str] | None = None
    montage: str | None = None
    seed: int = 0
    report: bool = True
    artifacts: list[str] | None = None


@dataclass(frozen=True)
class Job:
    path: Path
    folder: Path
    options: Options = field(default_factory=Options)
    components: Path | None = None  # a table to apply instead of a new fit
    overwrite: bool = False
    protected: tuple[Path, ...] = ()  # other jobs' inputs in the same folder

    def beside(self, suffix: str) -> Path:
        return self.folder / (formats.split_name(self.path)[0] + suffix)

    @property
    def output(self) -> Path:
        format = self.options.format
        return self.beside(convert.SUFFIXES[format]) if format else self.folder / self.path.name


def clean_file(job: Job) -> dict[str, Any]:
    """Write the cleaned recording and its account, unless they are there. Return the summary."""
    # To save a FIF file MNE would compile a helper, which takes longer than it saves.
    os.environ.setdefault("MNE_USE_NUMBA", "false")
    options = job.options
    source = formats.open_source(job.path, options.rate, options.channels)
    request = _request(job, source)
    earlier = _earlier_summary(job)
    places = {"input": str(job.path), "output": str(job.output)}
    if _is_out_of_date(earlier, request) and not job.overwrite:
        return earlier | places | {"status": "out of date", "error": _out_of_date(job, earlier)}
    repeated = earlier.get("request") == request
    if repeated and not job.overwrite:
        if edited := _edited_table(job, earlier):
            raise InputError(edited)
        if all((job.folder / name).exists() for name in earlier["files"]):
            return earlier | places | {"status": "already done"}
    if format := _other_format(job):
        convert.check(source.recording, format)
    # A table that was edited in place is an input now, and stays with its decomposition.
    table = job.beside(saved.TABLE_SUFFIX)
    in_place = bool(job.components and table.exists() and table.samefile(job.components))
    inputs = [*source.files, *job.protected, *filter(None, [job.components])]
    names = _result_names(job, in_place, earlier.get("files", []))
    with publishing(
        job.folder, names, inputs=inputs, overwrite=job.overwrite or repeated
    ) as scratch:
        cleaned = _clean(job, source, scratch.with_name("samples"))
        cleaned = replace(cleaned, remarks=cleaned.remarks + source.remarks)
        notes = _write_recording(job, source, cleaned, scratch / job.output.name)
        if not in_place:
            cleaned.save_components(scratch / table.name)
        if options.report:
            from bss.report.eeg import eeg_report

            page = eeg_report(cleaned, job.path.name)
            (scratch / job.beside(REPORT_SUFFIX).name).write_text(page, encoding="utf-8")
        summary = _summary(job, cleaned, notes) | {
            "request": request,
            "files": sorted(path.name for path in scratch.iterdir()),
            "table_sha256": _digest([table if in_place else scratch / table.name]),
        }
        (scratch / job.beside(SUMMARY_SUFFIX).name).write_text(json.dumps(summary, indent=1))
    return summary


def _clean(job: Job, source: Source, memmap: Path) -> Cleaned:
    options, recording = job.options, source.recording
    long = 8 * prod(shape_of(recording)) > MOST_BYTES_IN_MEMORY
    try:
        return clean(recording, method=options.method, remove=options.remove,
                     artifacts=options.artifacts, channels=options.channels,
                     montage=options.montage, components=job.components, seed=options.seed,
                     memmap=memmap if long else None)  # fmt: skip
    except InputError as error:
        raise InputError(f"{job.path}: {error}") from None


def _other_format(job: Job) -> str | None:
    """Return the format to convert to, unless the recording is in it already."""
    format = job.options.format
    same = format is None or convert.SUFFIXES[format] == formats.split_name(job.path)[1]
    return None if same else format


def _write_recording(job: Job, source: Source, cleaned: Cleaned, path: Path) -> list[str]:
    """Write it, and return what the user should know about how that went."""
    if not (format := _other_format(job)):
        source.write(cleaned.recording, cleaned.prepared.picks if cleaned.removed else [], path)
        return []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SeparationWarning)
        convert.write(cleaned.recording, format, path)
    return [str(warning.message) for warning in caught]


def _result_names(job: Job, in_place: bool, earlier: list[str]) -> str:
    stem, suffix = formats.split_name(job.output)
    kept = () if in_place else (saved.TABLE_SUFFIX, saved.ICA_SUFFIX)
    endings = [*map(re.escape, (suffix, SUMMARY_SUFFIX, REPORT_SUFFIX, *kept))]
    if suffix in COMPANIONS:
        endings.append(COMPANIONS[suffix])
    for name in earlier:  # the parts of a FIF file over 2 GB
        endings += map(re.escape, re.findall(rf"^{re.escape(stem)}(-\d+\.fif)$", name))
    return f"{re.escape(stem)}(?:{'|'.join(endings)})"


def _request(job: Job, source: Source) -> dict[str, Any]:
    """Return what a finished run must have had in common with this one."""
    table = _digest([job.components]) if job.components else None
    return {
        "input_sha256": _digest(source.files),
        "components_sha256": table,
        "rules": RULES,
        **asdict(job.options),
    }


def _earlier_summary(job: Job) -> dict[str, Any]:
    try:
        earlier: dict[str, Any] = json.loads(job.beside(SUMMARY_SUFFIX).read_text())
        return earlier if earlier["bss_format"] == VERSION else {}
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def _is_out_of_date(earlier: dict[str, Any], request: dict[str, Any]) -> bool:
    """Whether earlier rules cleaned this same recording. The first did not state their number."""
    before = earlier.get("request", {})
    return before.get("input_sha256") == request["input_sha256"] and before.get("rules", 1) < RULES


def _out_of_date(job: Job, earlier: dict[str, Any]) -> str:
    return (
        f"The results for {job.path} in {job.folder} are out of date. They were cleaned by earlier "
        "rules, which could remove brain signal. "
    ) + (_edited_table(job, earlier) or "Pass --overwrite to clean it anew.")


def _edited_table(job: Job, earlier: dict[str, Any]) -> str | None:
    """Return what to tell the user if the components table is not as it was written."""
    table = job.beside(saved.TABLE_SUFFIX)
    if not table.exists() or earlier["table_sha256"] == _digest([table]):
        return None
    return f"{table} was edited. To apply it, add --components {table} --overwrite."


def _digest(paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def _summary(job: Job, cleaned: Cleaned, notes: list[str]) -> dict[str, Any]:
    hum = cleaned.prepared.excerpt.hum
    return {
        "bss_format": VERSION,
        "bss_version": bss.__version__,
        "input": str(job.path),
        "output": str(job.output),
        "status": "cleaned",
        "summary": cleaned.summary(),
        "warnings": cleaned.warnings() + notes,
        "n_components": len(cleaned.components),
        "removed": [asdict(component) for component in cleaned.removed],
        "split": [asdict(component) for component in cleaned.split],
        "bad_channels": cleaned.bad_channels,
        "n_meg": cleaned.n_meg,
        "hum": hum and round(hum),
        "effect": asdict(cleaned.effect),
    }
