"""Cleaning a study: finding its recordings, and giving each a place for its results."""

from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from bss.eeg import formats, saved
from bss.eeg.formats.bids import layout
from bss.errors import InputError, option
from bss.files import bids, overview
from bss.files.batch import Summary, run_all, subfolders
from bss.files.clean import clean_file
from bss.files.job import Job, Options
from bss.files.visits import clean_visit, visits_among
from bss.tables import files as table_files


def recordings(paths: list[Path]) -> list[Path]:
    """Return each recording once: those in a folder, and no header's companion files."""
    found: list[Path] = []
    for path in paths:
        inside = (
            _recordings_in(path) if path.is_dir() and not formats.is_recording(path) else [path]
        )
        if not inside:
            raise InputError(f"{path} holds no recording. Name the files, or their own folder.")
        found += inside
    return formats.recordings_among(found)


def _recordings_in(folder: Path) -> list[Path]:
    """Tables count only where there is nothing else: beside recordings, they list events."""
    ours = (saved.TABLE_SUFFIX, saved.ICA_SUFFIX, f"_desc-{layout.LABEL}{saved.BIDS_ICA_SUFFIX}")
    paths = sorted(p for p in folder.iterdir() if p.name[0] != "." and not p.name.endswith(ours))
    found = list(filter(formats.is_recording, paths))
    return found or [path for path in paths if formats.split_name(path)[1] in table_files.SUFFIXES]


def jobs_for(
    inputs: list[Path], folder: Path, options: Options, components: Path | None, overwrite: bool
) -> list[Job]:
    """Return the jobs for what the user named: files, folders of them, or a BIDS study."""
    if not (found := bids.recordings(inputs)):
        paths = recordings(inputs)
        if not (found := bids.belonging_in(folder, paths)):
            return plan(paths, folder, options, components, overwrite)
    return _with_tables(bids.plan(*found, folder, options, overwrite), folder, components)


def plan(
    paths: list[Path], folder: Path, options: Options, components: Path | None, overwrite: bool
) -> list[Job]:
    """Give each recording its job. Namesakes get subfolders, after the folders they are in."""
    # Only an input of the same name in the same folder could be taken for a job's earlier result.
    namesakes = defaultdict(list)
    for path in paths:
        real = path.resolve()
        namesakes[real.parent, _stem(real).casefold()].append(path)
    jobs = []
    for path, within in zip(paths, subfolders(paths, _stem), strict=True):
        protected = tuple(namesakes[(folder / within).resolve(), _stem(path).casefold()])
        jobs.append(Job(path, folder / within, options, None, overwrite, protected))
    return _with_tables(jobs, folder, components)


def _with_tables(jobs: list[Job], folder: Path, components: Path | None) -> list[Job]:
    """Give each job its table from a folder of results, or keep the one job that a table is for."""
    if components is None:
        return jobs
    if not components.exists():
        raise InputError(f"{components} does not exist. Give a components TSV, or its folder.")
    if components.is_dir():
        return [replace(job, components=components / job.table.relative_to(folder)) for job in jobs]
    if len(jobs) > 1:
        jobs = [job for job in jobs if components.name.startswith(job.table.stem)]
    if len(jobs) > 1:  # namesakes, which only the place of the decomposition tells apart
        fitted_in = saved.ica_of(components).parent.resolve()
        jobs = [job for job in jobs if job.folder.resolve() == fitted_in]
    if len(jobs) != 1:
        raise InputError(
            f"For several recordings, {option('components')} is the folder of their results, or a "
            "table that is named after one of them."
        )
    return [replace(jobs[0], components=components)]


def _for_remote_workers(job: Job) -> Job:
    """Return the job with absolute paths, since a scheduler's workers have other folders."""
    options = job.options
    if options.montage and Path(options.montage).is_file():
        options = replace(options, montage=str(Path(options.montage).absolute()))
    return replace(
        job,
        path=job.path.absolute(),
        folder=job.folder.absolute(),
        options=options,
        components=job.components and job.components.absolute(),
        protected=tuple(path.absolute() for path in job.protected),
        study=job.study and job.study.absolute(),
    )


def _stem(path: Path) -> str:
    return formats.split_name(path)[0]


def clean_one(job: Job, folder: Path) -> Summary:
    """Clean a recording in this process. If the folder has a summary.tsv, that stays true."""
    summary = clean_file(job)
    if overview.destination(folder).is_ours(overview.NAME):
        overview.add(folder, [summary], page=False)
    return summary


def clean_many(
    jobs: list[Job],
    folder: Path,
    n_jobs: int | None,
    scheduler: str | None,
    progress: bool,
    shared_fit: bool = False,
) -> list[Summary]:
    """Clean them side by side. Even if interrupted, list those that ended in summary.tsv."""
    study, page = jobs[0].study, jobs[0].options.report
    overview.check(folder, [job.path for job in jobs], page)
    handed = jobs if scheduler is None else list(map(_for_remote_workers, jobs))
    ended: dict[Path, Summary] = {}
    try:
        run = partial(run_all, n_jobs=n_jobs, scheduler=scheduler, progress=progress)
        if shared_fit and not jobs[0].components:
            visits = visits_among(handed)
            with closing(run(clean_visit, visits)) as outcomes:
                for position, outcome in outcomes:
                    ended |= visits[position].summaries(outcome)
        else:
            with closing(run(clean_file, handed)) as outcomes:
                ended.update((handed[position].path, summary) for position, summary in outcomes)
    finally:
        summaries = [ended[job.path] for job in handed if job.path in ended]
        if summaries:
            overview.add(folder, summaries, page)
            if study:
                bids.write_shared_files(study, folder, jobs)
    return summaries
