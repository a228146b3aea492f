"""Cleaning one file into a folder, unless its results are there already."""

import json
import warnings
from dataclasses import asdict, replace
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from bss.eeg import formats, saved
from bss.eeg.formats import convert
from bss.eeg.formats.bids import layout
from bss.eeg.formats.events import added_by_cleaning
from bss.eeg.formats.source import Source
from bss.eeg.pipeline import clean
from bss.eeg.recording import shape_of
from bss.eeg.result import Cleaned
from bss.errors import InputError, SeparationWarning, option
from bss.files.job import REPORT_SUFFIX, SUMMARY_SUFFIX, Job
from bss.files.summary import summary_of
from bss.outputs import Destination, Draft, checksum, unrecorded

if TYPE_CHECKING:
    from bss.eeg.formats.bids.sidecars import Sidecars

RULES = 3  # Raise it when results of the earlier rules should be cleaned anew.
FIRST_WITH_SIDECARS = 3  # decompositions of earlier formats were fitted without them
MOST_BYTES_IN_MEMORY = 1 << 30  # a longer recording is cleaned in a scratch file
# What may differ between the run that applied a table and the run that fitted it.
OF_THE_FIT = "components_sha256", "visit_sha256", "method", "seed", "strength"


class Shared(Protocol):
    """A fit that the runs of a visit have in common."""

    checksum: str  # of all of them

    def clean(self, path: Path, memmap: Path | None) -> Cleaned: ...


def open_input(job: Job) -> Source:
    options = job.options
    source = formats.open_source(job.path, options.rate, options.channels, options.stream)
    if job.study:
        return _sidecars(job.study, job.path).applied_to(source)
    study = layout.study_around(job.path)
    if not study or (job.components and saved.stored_version(job.components) < FIRST_WITH_SIDECARS):
        return source
    source = _sidecars(study, layout.in_full(job.path)).applied_to(source)
    return replace(source, remarks=(*source.remarks, "The sidecars of its BIDS study were read."))


def _sidecars(study: Path, recording: Path) -> "Sidecars":
    from bss.eeg.formats.bids.sidecars import Sidecars  # only studies wait for MNE-BIDS

    return Sidecars(study, recording)


def clean_file(
    job: Job, source: Source | None = None, shared: Shared | None = None
) -> dict[str, Any]:
    """Write the cleaned recording and its account, unless they are there. Return the summary."""
    source = source or open_input(job)
    request, place = _request(job, source, shared), _destination(job, source)
    # A table that is applied where it stands is an input now, and stays with its decomposition.
    decomposition = job.table.name, saved.ica_beside(job.table).name
    in_place = job.components and job.table.exists() and job.table.samefile(job.components)
    keep = decomposition if in_place else ()
    edited = None if in_place else _edited_table(job, place)

    if not job.overwrite and place.is_ours(job.beside(SUMMARY_SUFFIX).name):
        earlier = json.loads(job.beside(SUMMARY_SUFFIX).read_bytes())
        earlier |= {"input": str(job.path), "output": str(job.output)}
        if _is_out_of_date(earlier["request"], request):
            return earlier | {"status": "out of date", "error": _out_of_date(job, edited)}
        if place.holds(request, keep) or _is_reviewed(job, place, request, decomposition):
            return earlier | {"status": "already done"}
    if edited:
        raise InputError(edited)
    if job.conversion:
        convert.check(source.recording, job.conversion)
    written = job.output, *formats.companions(job.output), job.beside(SUMMARY_SUFFIX)
    expected = [path.name for path in written]
    if not in_place:
        expected += decomposition
    if job.options.report:
        expected.append(job.beside(REPORT_SUFFIX).name)
    if job.study:
        expected += [job.beside(ending).name for ending in layout.ALWAYS]
    with place.publishing(expected, overwrite=job.overwrite, keep=keep, request=request) as draft:
        cleaned = _clean(job, source, shared, draft.scratch / "samples")
        return _write_results(job, source, cleaned, request, draft, with_table=not in_place)


def _destination(job: Job, source: Source) -> Destination:
    return Destination(
        job.folder,
        record=f".{job.beside('.clean.bss').name}",
        recognise=lambda _: unrecorded.cleaning(job.beside(SUMMARY_SUFFIX), job.table),
        inputs=[*source.files, *job.protected, *filter(None, [job.components])],
    )


def _write_results(
    job: Job,
    source: Source,
    cleaned: Cleaned,
    request: dict[str, Any],
    draft: Draft,
    with_table: bool,
) -> dict[str, Any]:
    unconverted = source.conversion_losses() if job.conversion else ()
    lost = source.warnings + unconverted + cleaned.file_warnings
    cleaned = replace(cleaned, remarks=cleaned.remarks + source.remarks, file_warnings=lost)
    notes = _write_recording(job, source, cleaned, draft.folder / job.output.name)
    table = draft.folder / job.table.name if with_table else job.table
    if with_table and job.components:
        saved.write_applied(table, job.components, cleaned.to_mne(), cleaned.components)
    elif with_table:
        cleaned.save_components(table)
    if job.options.report:
        from bss.report.eeg import eeg_report

        page = draft.folder / job.beside(REPORT_SUFFIX).name
        page.write_text(
            eeg_report(cleaned, job.path.name, original=source.recording, table=table),
            encoding="utf-8",
            errors="replace",
        )
    summary = summary_of(job, cleaned, notes) | {
        "request": request,
        "files": sorted(path.name for path in draft.folder.iterdir()),
        "table_sha256": checksum(table),
    }
    (draft.folder / job.beside(SUMMARY_SUFFIX).name).write_text(json.dumps(summary, indent=1))
    return summary


def _clean(job: Job, source: Source, shared: Shared | None, memmap: Path) -> Cleaned:
    options, recording = job.options, source.recording
    long = 8 * prod(shape_of(recording)) > MOST_BYTES_IN_MEMORY
    try:
        if shared:
            return shared.clean(job.path, memmap if long else None)
        return clean(recording, method=options.method, remove=options.remove,
                     artifacts=options.artifacts, strength=options.strength,
                     channels=options.channels,
                     montage=options.montage, components=job.components, seed=options.seed,
                     memmap=memmap if long else None)  # fmt: skip
    except InputError as error:
        raise InputError(f"{job.path}: {error}") from None


def _write_recording(job: Job, source: Source, cleaned: Cleaned, path: Path) -> list[str]:
    """Write it, and return what the user should know about how that went."""
    added = added_by_cleaning(source.recording, cleaned.recording)
    if job.study:
        from bss.eeg.formats.bids import derivative

        sidecars = _sidecars(job.study, job.path)
        files = derivative.of_recording(sidecars, cleaned, added, bool(job.conversion))
        for name, content in files.items():
            path.with_name(name).write_bytes(content)
    if source.write and not job.conversion:
        source.write(cleaned.recording, cleaned.changed_rows, path)
        if added and source.mark:
            source.mark(path, cleaned.recording, added)
        return []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SeparationWarning)
        convert.write(cleaned.recording, job.conversion or "fif", path)
    return [str(warning.message) for warning in caught]


def _request(job: Job, source: Source, shared: Shared | None) -> dict[str, Any]:
    """Return what a finished run must have had in common with this one."""
    return {
        "input_sha256": checksum(*source.files),
        "components_sha256": checksum(job.components) if job.components else None,
        "visit_sha256": shared.checksum if shared else None,
        "rules": RULES,
        **asdict(job.options),
    }


def _is_reviewed(
    job: Job, place: Destination, request: dict[str, Any], fit: tuple[str, str]
) -> bool:
    """Whether a study's recording was cleaned with an edited table. Resuming leaves it so."""
    before = place.earlier.request or {}
    if not job.study or job.components or not before.get("components_sha256"):
        return False
    same_but_for_the_fit = request | {key: before.get(key) for key in OF_THE_FIT}
    applied = job.table.is_file() and checksum(job.table) == before["components_sha256"]
    return place.holds(same_but_for_the_fit, keep=fit if applied else ())


def _is_out_of_date(before: dict[str, Any], request: dict[str, Any]) -> bool:
    """Whether earlier rules cleaned this same recording. The first did not state their number."""
    return before["input_sha256"] == request["input_sha256"] and before.get("rules", 1) < RULES


def _out_of_date(job: Job, edited: str | None) -> str:
    return (
        f"The results for {job.path} in {job.folder} are out of date. They were cleaned by earlier "
        "rules, which could remove brain signal or leave artifacts. "
    ) + (edited or f"Pass {option('overwrite', True)} to clean it anew.")


def _edited_table(job: Job, place: Destination) -> str | None:
    """Return what to tell the user if the components table is not as it was written."""
    if not (place.earlier.sha256 and job.table.exists()) or place.is_ours(job.table.name):
        return None
    return (
        f"{job.table} was edited, so it is never replaced. To apply it, add "
        f"{option('components', str(job.table))} {option('overwrite', True)}. To fit anew, move "
        "it away."
    )
