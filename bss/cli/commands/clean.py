"""`bss clean`."""

import atexit
import gc
import json as json_format
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter, validators

from bss.cli.options import Method, Output, Overwrite, on_terminal
from bss.outputs import publishing
from bss.progress import bar

if TYPE_CHECKING:
    from bss.cli.clean_file import Job

Format = Literal["edf", "bdf", "brainvision", "eeglab", "fif", "csv"]
SUMMARY = "summary.tsv"


def clean(
    recordings: list[Path],
    /,
    *,
    output: Output,
    remove: Literal["partial", "whole"] = "partial",
    components: Path | None = None,
    format: Format | None = None,
    rate: Annotated[float | None, Parameter(validator=validators.Number(gt=0))] = None,
    channels: str | None = None,
    montage: str | None = None,
    method: Method = "natural-gradient",
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 0,
    jobs: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    no_report: bool = False,
    json: bool = False,
    overwrite: Overwrite = False,
) -> int:
    """Remove blinks, eye movements, muscle and heartbeat from EEG recordings.

    Example: `bss clean rest.edf task.edf -o cleaned`

    Parameters
    ----------
    recordings
        EDF, BDF, BrainVision, EEGLAB or FIF files, headset tables, or folders of them.
    remove
        Take only the artifact's share of a component, or all of it, as is usual for ERPs.
    components
        An edited components TSV, or the folder of earlier results, to apply without a new fit.
    format
        The format to write. By default, the input's.
    rate
        Samples a second, for a table that does not say.
    channels
        The channels that are EEG, or a new name for each in order: Fp1,Fp2,C3,C4.
    montage
        Electrode positions: one of MNE's montages, such as biosemi64, or a file.
    method
        The separation method.
    seed
        Chooses where the fit starts.
    jobs
        How many files to clean at once. By default, one for each core.
    no_report
        Skip the HTML report.
    json
        Print the summary as JSON.
    """
    # Searching the large libraries' objects for cycles would take a fifth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from bss.cli import clean_batch
    from bss.cli.clean_file import Options, clean_file

    names = None if channels is None else [name.strip() for name in channels.split(",")]
    options = Options(method, remove, format, rate, names, montage, seed, not no_report)
    planned = clean_batch.plan(
        clean_batch.recordings(recordings), output, options, components, overwrite
    )
    if len(planned) == 1:
        with bar(f"Cleaning {planned[0].path.name}", on_terminal()) as show:
            summaries = [clean_file(planned[0])]
            show(1)
    else:
        summaries = _clean_many(planned, output, jobs)
    if json:
        print(json_format.dumps({"bss_format": 1, "recordings": summaries}, indent=1))
    else:
        (_print_one if len(summaries) == 1 else _print_table)(summaries)
    for summary in summaries:
        for warning in summary.get("warnings", ()):
            print(f"Warning: {summary['input']}: {warning}", file=sys.stderr)
        if "error" in summary:
            print(f"Error: {summary['error']}", file=sys.stderr)
    return int(any("error" in summary for summary in summaries))


def _clean_many(planned: "list[Job]", folder: Path, n_jobs: int | None) -> list[dict[str, Any]]:
    from bss.cli import clean_batch

    table, done = folder / SUMMARY, {}
    ours = table.is_file() and clean_batch.is_summary_table(table)
    inputs, overwrite = [job.path for job in planned], ours or planned[0].overwrite
    with publishing(folder, r"summary\.tsv", inputs=inputs, overwrite=overwrite) as scratch:
        with bar("Cleaning:", on_terminal()) as show:
            for summary in clean_batch.run(planned, n_jobs):
                done[summary["input"]] = summary
                show(len(done) / len(planned), f"{len(done)} of {len(planned)} files")
        summaries = [done[str(path)] for path in inputs]
        clean_batch.write_table(scratch / SUMMARY, summaries)
    return summaries


def _print_one(summaries: list[dict[str, Any]]) -> None:
    (summary,) = summaries
    print(*summary["summary"], sep="\n")
    if summary["status"] == "cleaned":
        print(f"Wrote {summary['output']}")
    else:
        print(f"{summary['output']} was already done. Pass --overwrite to clean it anew.")


def _print_table(summaries: list[dict[str, Any]]) -> None:
    from bss.cli.clean_batch import row

    header = ["recording", "status", "removed", "blinks", "% gone", "% alpha", "bad channels"]
    rows = [header, *(row(summary)[: len(header)] for summary in summaries)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for cells in rows:
        print("  ".join(map(str.ljust, cells, widths)).rstrip())
    for summary in summaries:
        for sentence in summary.get("summary", ()):
            if "MEG channels" in sentence:
                print(f"{summary['input']}: {sentence}")
