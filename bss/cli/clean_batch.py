"""Many recordings: where each one's results go, and the table that sums them up."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from bss import tables
from bss.cli.batch import subfolders
from bss.cli.clean_file import Job, Options
from bss.eeg import formats, saved
from bss.eeg.cleaned import MEG_REMARK
from bss.errors import InputError

TABLES = (".csv", ".tsv", ".txt")
COLUMNS = ("input", "status", "removed", "blinks", "blinks_gone_percent", "alpha_change_percent",
           "bad_channels", "output", "remarks", "bss_format")  # fmt: skip


def recordings(paths: list[Path]) -> list[Path]:
    """Return each recording once: those in a folder, and no header's companion files."""
    found: list[Path] = []
    for path in paths:
        inside = _recordings_in(path) if path.is_dir() else [path]
        if not inside:
            raise InputError(f"{path} holds no recording. Name the files, or their own folder.")
        found += inside
    given = {path.resolve(): path for path in found}
    headers = formats.HEADERS | {".dat": ".vhdr"}
    return [
        path
        for path in given.values()
        if (header := headers.get(path.suffix.lower())) is None
        or path.with_suffix(header).resolve() not in given
    ]


def _recordings_in(folder: Path) -> list[Path]:
    """Tables count only where there is nothing else: beside recordings, they list events."""
    ours = (saved.TABLE_SUFFIX, saved.ICA_SUFFIX)
    paths = sorted(p for p in folder.iterdir() if p.name[0] != "." and not p.name.endswith(ours))
    found = [path for path in paths if formats.split_name(path)[1] in formats.READERS]
    return found or [path for path in paths if path.suffix.lower() in TABLES]


def plan(
    paths: list[Path], folder: Path, options: Options, components: Path | None, overwrite: bool
) -> list[Job]:
    """Give each recording its job. Namesakes get subfolders, after the folders they are in."""
    if components and not components.exists():
        raise InputError(f"{components} does not exist. Give a components TSV, or its folder.")
    if components and len(paths) > 1 and not components.is_dir():
        raise InputError("For several recordings, --components is the folder of their results.")
    neighbours = defaultdict(list)
    for path in paths:
        neighbours[path.parent.resolve()].append(path)
    jobs = []
    for path, within in zip(paths, subfolders(paths, _stem), strict=True):
        stem, table = _stem(path), components
        if components and components.is_dir():
            table = components / within / (stem + saved.TABLE_SUFFIX)
        job = Job(path, folder / within, options, table, overwrite)
        jobs.append(replace(job, protected=tuple(neighbours[job.folder.resolve()])))
    return jobs


def _stem(path: Path) -> str:
    return formats.split_name(path)[0]


def row(summary: dict[str, Any]) -> list[str]:
    """Return a recording's line of the summary table, as in COLUMNS."""
    if "error" in summary:
        return [summary["input"], summary["status"], *[""] * 6, summary["error"], "1"]
    effect, gone = summary["effect"], summary["effect"]["blinks_gone"]
    return [
        summary["input"],
        summary["status"],
        f"{len(summary['removed'])} of {summary['n_components']}",
        str(effect["n_blinks"]),
        "" if gone is None else f"{100 * gone:.0f}",
        f"{100 * effect['alpha_change']:.1f}",
        " ".join(summary["bad_channels"]),
        summary["output"],
        " ".join(summary["warnings"] + remarks(summary)),
        str(summary["bss_format"]),
    ]


def remarks(summary: dict[str, Any]) -> list[str]:
    """Return what a user of many files must hear besides warnings, and no column shows."""
    return [MEG_REMARK.format(summary["n_meg"])] if summary.get("n_meg") else []


def is_summary_table(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline().rstrip() == "\t".join(COLUMNS).encode()


def write_table(path: Path, summaries: list[dict[str, Any]]) -> None:
    tables.write(path, COLUMNS, map(row, summaries), separator="\t")
