"""Separating one recording into a folder. A job is plain data, for any worker to take."""

import json
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bss.audio.files import is_audio
from bss.audio.results import NAMES, write_results
from bss.errors import InputError
from bss.outputs import publishing

RESULTS = rf"{NAMES}|sources\.csv|mixing\.csv|sources\.npy|carried\.npy"


@dataclass(frozen=True)
class Job:
    paths: list[Path]  # one file, or one for each microphone
    folder: Path
    n_sources: int | None
    model: str
    method: str | None
    report: bool
    overwrite: bool
    protected: list[Path]  # every input of the command

    @property
    def path(self) -> Path:
        return self.paths[0]

    @property
    def is_table(self) -> bool:
        return len(self.paths) == 1 and not is_audio(self.path)


def separate_and_print(job: Job, as_json: bool, progress: bool) -> None:
    if job.is_table:
        from bss.cli.separate_table import print_summary

        summary = _table(job, progress)
        if as_json:
            return print(json.dumps(summary, indent=2))
        print_summary(summary)
        print(f"Wrote {job.folder}")
    else:
        from bss.cli.audio_text import print_results

        print_results(_sound(job, progress), job.folder, as_json=as_json, report=job.report)


def separate_quietly(job: Job) -> dict[str, Any]:
    """Return the summary, with the warnings in it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        summary = _table(job, False) if job.is_table else _sound(job, False).summary
    said = [str(warning.message) for warning in caught]
    return summary | {"status": "separated", "output": str(job.folder), "warnings": said}


def _table(job: Job, progress: bool) -> dict[str, Any]:
    from bss.cli.separate_table import separate_table

    if job.model == "room":
        raise InputError(f"{job.path} is a table, and --model room is for sound. Leave it out.")
    with publishing(job.folder, RESULTS, inputs=job.protected, overwrite=job.overwrite) as folder:
        return separate_table(job.path, folder, job.n_sources, job.method, progress)


def _sound(job: Job, progress: bool) -> Any:
    with publishing(job.folder, RESULTS, inputs=job.protected, overwrite=job.overwrite) as folder:
        results = write_results(job.paths, folder, job.n_sources, job.model, job.method, progress)
        if job.report:
            from bss.report.audio import write_report

            write_report(folder / "report.html", results)
    return results
