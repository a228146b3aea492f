"""What the audio commands print."""

import json
from pathlib import Path
from typing import Any

from bss.audio.results import Results, describe
from bss.cli.text import print_columns


def print_results(results: Results, folder: Path, *, as_json: bool, report: bool) -> None:
    summary = results.summary
    if as_json:
        print(json.dumps(summary, indent=2))
        return
    for file, correction in list(zip(summary["inputs"], results.corrections, strict=True))[1:]:
        print(f"Alignment of {file['path']}: {correction}.")
    for heading, text in describe(summary).items():
        print(f"{heading}: {text}.")
    print(f"Wrote {', '.join(source['file'] for source in summary['sources'])} in {folder}")
    if report:
        print(f"Report: {folder / 'report.html'}")


def print_scores(scores: dict[str, Any], *, as_json: bool) -> None:
    from bss.audio.scoring import MEASURES

    if as_json:
        print(json.dumps(scores, indent=2))
        return
    rows = [["reference", "estimate", *(f"{title}, dB" for title in MEASURES.values())]]
    for row in [*scores["sources"], {"reference": "mean", "estimate": ""} | scores["mean"]]:
        rows.append([row["reference"], row["estimate"], *(f"{row[m]:.2f}" for m in MEASURES)])
    print_columns(rows, n_left=2)
    print(f"Amari index: {scores['amari']:.3g}")
