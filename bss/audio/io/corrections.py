"""What was done to a recording's files, in words."""

from pathlib import Path
from typing import Any


def describe_inputs(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """Return headings, each with what was corrected."""
    lines = [
        (f"Alignment of {Path(file['path']).name}", _correction(file, summary["rate"]))
        for file in summary["inputs"][1:]
    ]
    first = summary["inputs"][0]
    if (samples := first.get("time_reference")) is not None:  # earlier summaries have none
        minutes, milliseconds = divmod(1000 * samples // first["rate"], 60_000)
        time = f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
        lines.append(("Time stamp", f"{time}, kept from {Path(first['path']).name}"))
    return lines


def _correction(file: dict[str, Any], rate: int) -> str:
    """Say what was done to bring a file to the first file's clock."""
    steps = [f"resampled from {file['rate']} to {rate} Hz"] if file["rate"] != rate else []
    if offset := file["offset_seconds"]:
        when = "earlier" if offset > 0 else "later"
        steps.append(f"shifted, as it started {abs(offset):.3f} s {when}")
    if drift := file["drift_ppm"]:
        steps.append(f"corrected for a clock drift of {drift:+.1f} ppm")
    return "; ".join(steps) or "left as it is"
