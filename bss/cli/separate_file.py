"""Separating one recording into a folder. A job is plain data, for any worker to take."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bss.audio.description import describe
from bss.audio.files import is_audio
from bss.audio.options import Options
from bss.audio.results import NAMES, write_results
from bss.cli.text import print_findings
from bss.outputs import publishing

RESULTS = rf"{NAMES}|sources\.csv|mixing\.csv|sources\.npy|carried\.npy"


@dataclass(frozen=True)
class Job:
    paths: list[Path]  # one file, or one for each microphone
    folder: Path
    options: Options
    report: bool
    overwrite: bool
    protected: list[Path]  # every input of the command

    @property
    def path(self) -> Path:
        return self.paths[0]


def separate_file(job: Job, progress: bool) -> dict[str, Any]:
    """Write the results, and return their summary."""
    is_table = len(job.paths) == 1 and not is_audio(job.path)
    with publishing(job.folder, RESULTS, inputs=job.protected, overwrite=job.overwrite) as folder:
        return (_table if is_table else _sound)(job, folder, progress)


def separate_quietly(job: Job) -> dict[str, Any]:
    """Return the summary, with the warnings in it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        summary = separate_file(job, progress=False)
    said = [str(warning.message) for warning in caught]
    return summary | {"status": "separated", "output": str(job.folder), "warnings": said}


def print_summary(job: Job, summary: dict[str, Any]) -> None:
    if summary["format"] == "bss-table":
        from bss.cli import separate_table

        separate_table.print_summary(summary)
        print(f"Wrote {job.folder}")
        return
    print_findings(describe(summary))
    print(f"Wrote {', '.join(source['file'] for source in summary['sources'])} in {job.folder}")
    if job.report:
        print(f"Report: {job.folder / 'report.html'}")


def _table(job: Job, folder: Path, progress: bool) -> dict[str, Any]:
    from bss.cli.separate_table import separate_table

    return separate_table(job.path, folder, job.options, progress)


def _sound(job: Job, folder: Path, progress: bool) -> dict[str, Any]:
    results = write_results(job.paths, folder, job.options, progress)
    if job.report:
        from bss.report.audio import write_report

        write_report(folder / "report.html", results, describe(results.summary))
    return results.summary
