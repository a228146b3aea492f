"""`bss separate`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from bss.cli.options import (
    Jobs,
    Json,
    Method,
    NoReport,
    Output,
    Overwrite,
    Scheduler,
    Seed,
    on_terminal,
)
from bss.cli.text import print_columns, print_json


def separate(
    recordings: list[Path],
    /,
    *,
    output: Output,
    sources: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    model: Literal["auto", "instantaneous", "room"] = "auto",
    method: Method | None = None,
    seed: Seed = 0,
    each: bool = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_report: NoReport = False,
    json: Json = False,
    overwrite: Overwrite = False,
) -> int:
    """Separate a recording into its sources.

    Example: `bss separate party.wav -o talkers`

    Parameters
    ----------
    recordings
        A multichannel audio file, or one for each microphone, or a table with one column for each
        channel (CSV, TSV, TXT, NPY).
    sources
        How many sources there are. By default they are counted.
    model
        How the sounds were mixed: without delay, as by a mixing desk, or through a room.
    method
        The separation method, for an instantaneous mixture. Without it, sound is separated by its
        sparsity, and a table by natural-gradient.
    each
        Take each file as a recording of its own, with a subfolder for its results. Implied by
        --scheduler.
    """
    from bss.audio.options import Options
    from bss.cli import batch
    from bss.cli.separate_file import Job, print_summary, separate_file, separate_quietly

    options = Options(sources, model, method, seed)

    def job(paths: list[Path], folder: Path) -> Job:
        return Job(paths, folder, options, not no_report, overwrite, recordings)

    if not each and scheduler is None:
        summary = separate_file(only := job(recordings, output), on_terminal())
        if json:
            print_json(summary)
        else:
            print_summary(only, summary)
        return 0

    # Workers have other working folders.
    recordings = list(dict.fromkeys(path.absolute() for path in recordings))
    folders = batch.subfolders(recordings, lambda path: path.stem)
    planned = [
        job([path], output.absolute() / folder / path.stem)
        for path, folder in zip(recordings, folders, strict=True)
    ]
    summaries = batch.run_all(separate_quietly, planned, jobs, scheduler)
    if json:
        print_json({"format": "bss-separations", "version": 1, "recordings": summaries})
    else:
        print_columns([[one["input"], one["status"], one.get("output", "")] for one in summaries])
    return batch.report_faults(summaries)
