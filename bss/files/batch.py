"""Many files side by side: where each one's results go, and running them so that none is lost."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from bss.errors import InputError, command_line
from bss.files.scheduler import on_scheduler
from bss.files.workers import WorkerDied, in_processes
from bss.outputs import clear_dead_scratch, explain
from bss.progress import bar

Summary = dict[str, Any]


def subfolders(paths: Sequence[Path], stem: Callable[[Path], str]) -> list[Path]:
    """Keep the results of namesakes apart, in subfolders named after the folders they are in."""
    places = [(stem(path).casefold(), path.parent.resolve()) for path in paths]
    counts = Counter(places)
    parents = defaultdict(list)
    for name, parent in counts:
        parents[name].append(parent)
    common = {name: os.path.commonpath(folders) for name, folders in parents.items()}
    found = []
    for path, (name, parent) in zip(paths, places, strict=True):
        within = parent.relative_to(common[name])
        found.append(within / path.name.replace(".", "_") if counts[name, parent] > 1 else within)
    return found


def run_all(
    work: Callable[[Any], Summary],
    jobs: Sequence[Any],
    n_jobs: int | None,
    scheduler: str | None,
    progress: bool,
) -> Generator[tuple[int, Summary], None, None]:
    """Yield each job's position and summary as it ends. A failure stops no other job.

    A job has a `path` and a `folder`. Close the iterator to end the workers.
    """
    guarded = partial(attempt, work)
    if scheduler is None:
        outcomes = in_processes(guarded, jobs, n_jobs)
    else:
        outcomes = on_scheduler(guarded, jobs, scheduler)
    folders = {job.folder for job in jobs}
    with_parents = {path for folder in folders for path in (folder, *folder.parents)}
    missing = {path for path in with_parents if not path.exists()}
    try:
        with closing(outcomes), bar("Files:", progress) as show:
            for done, (position, outcome) in enumerate(outcomes, start=1):
                summary = outcome if isinstance(outcome, dict) else _failure(outcome)
                show(done / len(jobs), f"{done} of {len(jobs)}")
                yield position, {"input": str(jobs[position].path)} | summary
    finally:  # A worker that was ended could not tidy up.
        for folder in folders:
            clear_dead_scratch(folder)
        for folder in sorted(missing, reverse=True):
            with suppress(OSError):  # it has results in it
                folder.rmdir()


def attempt(work: Callable[[Any], Summary], job: Any) -> Summary:
    """Return the summary of a job, or of its failure."""
    with command_line():  # only commands run batches, and a worker knows nothing of its command
        try:
            return work(job)
        except Exception as error:
            return _failure(error)


def _failure(error: BaseException) -> Summary:
    match error:
        case InputError():
            reason = str(error)
        case OSError():
            reason = explain(error)
        case WorkerDied() | MemoryError():
            reason = (
                "The process that worked on it was killed or ran out of memory. Repeat the command "
                "to try it again, perhaps with fewer --jobs."
            )
        case _:
            reason = repr(error)
    return {"status": "failed", "error": reason}
