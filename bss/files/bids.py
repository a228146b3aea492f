"""Cleaning a BIDS study into a derivative: the jobs, and the files that recordings share."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bss.eeg import formats
from bss.eeg.formats import convert
from bss.eeg.formats.bids import layout
from bss.errors import InputError, option
from bss.files import overview
from bss.files.job import SUMMARY_SUFFIX, Job, Options
from bss.outputs.shared import keep_current

RECORD = ".study.bss"


def recordings(paths: Sequence[Path]) -> tuple[Path, list[Path]] | None:
    """Return the study and its recordings, if the paths are a study or some of its folders."""
    found, others = [], []
    for path in paths:
        is_folder, described = path.is_dir(), (path / layout.DESCRIPTION).is_file()
        inside = layout.recordings_in(path) if is_folder else []
        has_its_own = is_folder and any(map(formats.is_recording, path.iterdir()))
        if inside and (described or not has_its_own):
            found += inside
        elif described and not has_its_own:
            raise InputError(
                f"{path} is a BIDS study without EEG. Recordings are looked for as "
                "sub-*/eeg/*_eeg.* and sub-*/ses-*/eeg/*_eeg.*."
            )
        elif has_its_own or not (is_folder and path.name.startswith(("sub-", "ses-"))):
            others.append(path)  # a subject or session without EEG is passed over
    if not found:
        return None
    studies = {path: study for path in found if (study := layout.study_of(path))}
    if others or len({study.resolve() for study in set(studies.values())}) > 1:
        raise InputError(
            "A BIDS study has a derivative to itself. Clean the other inputs in another command."
        )
    first = studies[found[0]]
    return first, sorted({first / path.relative_to(study) for path, study in studies.items()})


def belonging_in(folder: Path, paths: list[Path]) -> tuple[Path, list[Path]] | None:
    """Return the same for files named one by one, if the folder is a derivative of ours already."""
    study, *others = {layout.study_around(path) for path in paths}
    if others or not study or not (folder / layout.DESCRIPTION).is_file():
        return None
    from bss.eeg.formats.bids import derivative

    return (study, list(map(layout.in_full, paths))) if derivative.is_ours(folder) else None


def plan(
    study: Path, paths: list[Path], folder: Path, options: Options, overwrite: bool
) -> list[Job]:
    """Give each recording its job, at the same place in the derivative as it has in the study."""
    from bss.eeg.formats.bids import derivative

    if options.format and convert.SUFFIXES[options.format] not in layout.SUFFIXES:
        raise InputError(
            f"BIDS does not allow {option('format', options.format)}. Choose brainvision, edf, bdf "
            "or eeglab."
        )
    remedy = f"Write to a folder of its own, such as {study / 'derivatives' / 'bss'}."
    source, target = study.resolve(), folder.resolve()
    if target.is_relative_to(source):
        parts = target.relative_to(source).parts
        if not parts or parts[0].startswith("sub-"):
            raise InputError(f"The results would lie among the study's own files. {remedy}")
    if not derivative.is_ours(folder):
        raise InputError(f"{folder} holds a data set that bss did not write. {remedy}")
    return [
        Job(path, folder / path.parent.relative_to(study), options, None, overwrite, study=study)
        for path in paths
    ]


def write_shared_files(study: Path, folder: Path, jobs: Sequence[Job]) -> None:
    """Bring the derivative's description, its lists and the positions up to date."""
    from bss.eeg.formats.bids import derivative

    # A visit's list of recordings has also those that earlier runs cleaned.
    siblings = (
        replace(job, path=job.path.with_name(path.name))
        for job in {job.folder: job for job in jobs}.values()
        for path in layout.recordings_in(job.path.parents[1])
    )
    outputs = {job.path: output for job in siblings if (output := _output_of(job))}
    by_folder: dict[Path, dict[str, bytes]] = defaultdict(dict)
    for place, content in derivative.of_study(study, folder, outputs).items():
        by_folder[folder / place.parent][place.name] = content
    with overview.lock(folder):
        for place, contents in by_folder.items():
            keep_current(place, RECORD, contents)


def _output_of(job: Job) -> Path | None:
    """Return a recording's cleaned file, in whichever format it was written."""
    if not job.beside(SUMMARY_SUFFIX).is_file():
        return None
    return next(filter(Path.is_file, (job.beside("_eeg" + s) for s in layout.SUFFIXES)), None)
