"""The content of summary.json."""

from dataclasses import asdict
from typing import Any

import bss
from bss.audio.io.recording import Recording
from bss.audio.pipeline import Fit
from bss.outputs import envelope


def summarise(
    recording: Recording,
    fit: Fit,
    names: list[str],
    gain: float,
    activity: list[list[tuple[float, float]]],
) -> dict[str, Any]:
    """Describe a separation. `activity` has the starts and stops of each track's sound, in s."""
    return envelope.SEPARATION.around(
        bss_version=bss.__version__,
        rate=recording.rate,
        samples=recording.track.n_samples,
        inputs=[asdict(file) for file in recording.inputs],
        left_out=[asdict(file) for file in recording.left_out],
        dead_channels=[channel + 1 for channel in fit.dead_channels],
        model=fit.model,
        method=fit.method,
        window_seconds=fit.window,
        quality=fit.quality,
        overlap=round(fit.overlap, 3),
        gain=gain,
        sources=[
            {
                "file": name,
                "microphone": channel + 1,
                "input": recording.input_of(channel).path,
                "active_seconds": [list(span) for span in spans],
            }
            for name, channel, spans in zip(names, fit.microphones, activity, strict=True)
        ],
        warnings=fit.warnings,
    )
