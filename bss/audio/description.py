"""A separation's summary in words, for the terminal and the report alike."""

from typing import Any

from bss.audio.io.corrections import describe_inputs
from bss.errors import option

METHOD_NAMES = {
    "iva": "independent vector analysis",
    "joint-diagonalisation": "joint diagonalisation",
}


def describe(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """Return headings, each with what was corrected, chosen or found."""
    lines = describe_inputs(summary)
    model = f"{summary['model']}, by {METHOD_NAMES.get(summary['method'], summary['method'])}"
    if window := summary["window_seconds"]:
        model += f", with a window of {1000 * window:.0f} ms"
    quality = (
        f"{summary['quality']}, as far as can be told without the true sources "
        f"(overlap {summary['overlap']:.2f})"
    )
    if len(summary["sources"]) == 1:
        quality = "unknown, as a single source has none to be compared with"
    lines += [("Model", model), ("Quality", quality)]
    channels = sum(file["channels"] for file in summary["inputs"]) - len(summary["dead_channels"])
    count = len(summary["sources"])
    if count < channels:
        lines.append(
            ("Sources", f"{count} from {channels} channels ({option('n_sources')} changes this)")
        )
    if summary["gain"] < 1:
        lines.append(("Level", f"all sources scaled by {summary['gain']:.3g} against clipping"))
    return lines
