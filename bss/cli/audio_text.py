"""What the audio commands print."""

import json
from pathlib import Path
from typing import Any

from bss.audio.results import Results, describe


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
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, "<<>>>>", widths, strict=True)
        print("  ".join(f"{cell:{side}{width}}" for cell, side, width in cells))
    print(f"Amari index: {scores['amari']:.3g}")
