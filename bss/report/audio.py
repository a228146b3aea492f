"""The page that shows who speaks when, and plays each track before and after its separation."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
from PIL import Image

from bss.arrays import Real
from bss.audio.description import clock
from bss.audio.excerpts import Excerpt
from bss.audio.export import Results
from bss.audio.io.files import gain_against_clipping
from bss.audio.spectra import spectra_of
from bss.report import timeline
from bss.report.page import data_url, render
from bss.signal.stft import window_size

WINDOW = 0.032  # seconds, as is usual for speech
SILENCE = 1e-12  # a magnitude, which keeps the logarithm finite
TOP = 8000  # hertz
RANGE = 70  # decibels from black to the loudest
PIXELS = 600, 120
COLOURS = [(0, 0, 0), (70, 20, 120), (180, 55, 120), (250, 135, 95), (255, 250, 190)]  # quiet first
PLAYABLE = 8000, 24_000  # hertz; browsers play no slower FLAC, and a faster one swells the page


def write_report(path: Path, results: Results, findings: list[tuple[str, str]]) -> None:
    """Write one self-contained HTML file. `findings` are headings, each with its text."""
    summary, rate = results.summary, results.summary["rate"]
    duration = summary["samples"] / rate
    n_channels = sum(file["channels"] for file in summary["inputs"])
    page = render(
        "audio.html",
        summary=summary,
        names=[Path(file["path"]).name for file in summary["inputs"]],
        findings=findings,
        duration=duration,
        n_live=n_channels - len(summary["dead_channels"]),
        tracks=[
            _track(source, excerpt, rate, duration)
            for source, excerpt in zip(summary["sources"], results.excerpts, strict=True)
        ],
        verdicts=timeline.verdict_lanes(summary["stretches"], duration),
        changes=summary["changes_seconds"],
        ticks=timeline.ticks(duration),
        columns=timeline.COLUMNS,
        clock=clock,
        decibels=RANGE,
        kilohertz=min(TOP, rate / 2) / 1000,
    )
    path.write_text(page, encoding="utf-8", errors="replace")


def _track(source: dict[str, Any], excerpt: Excerpt, rate: int, duration: float) -> dict[str, Any]:
    """Return what the page shows of a source. Before and after share their gain and colours."""
    signals = np.array([excerpt.before, excerpt.after])
    signals *= gain_against_clipping(float(np.abs(signals).max()))
    levels = [_levels(signal, rate) for signal in signals]
    loudest = max(level.max() for level in levels)
    before, after = (
        {"sound": _sound(signal, rate), "image": _image(level - loudest)}
        for signal, level in zip(signals, levels, strict=True)
    )
    return {
        "source": source,
        "input": Path(source["input"]).name,
        "active": sum(stop - start for start, stop in source["active_seconds"]),
        "lane": timeline.lane(source["active_seconds"], duration),
        "spans": excerpt.spans,
        "before": before,
        "after": after,
    }


def _sound(signal: Real, rate: int) -> str:
    playable = int(np.clip(rate, *PLAYABLE))
    signal = signal if playable == rate else soxr.resample(signal, rate, playable)
    soundfile.write(file := io.BytesIO(), signal, playable, "PCM_16", format="flac")
    return data_url(file.getvalue(), "audio/flac")


def _levels(signal: Real, rate: int) -> Real:
    """Return decibels, bins x frames."""
    size = window_size(WINDOW, rate)
    spectra = spectra_of(signal[None] - signal.mean(), size, size // 2, round(TOP * size / rate))[0]
    return 20 * np.log10(np.abs(spectra) + SILENCE)


def _image(levels: Real) -> str:
    """Colour the levels. The page draws the axes: Matplotlib would take longer than all else."""
    shades = (255 * np.maximum(1 + levels / RANGE, 0)).astype(np.uint8)
    image = Image.fromarray(shades[::-1]).resize(PIXELS, Image.Resampling.BILINEAR)
    ramp = Image.fromarray(np.array([COLOURS], dtype=np.uint8))
    inner = 0.5, 0, len(COLOURS) - 0.5, 1  # from the first colour's centre to the last one's
    image.putpalette(ramp.resize((256, 1), Image.Resampling.BILINEAR, inner).tobytes())
    image.save(png := io.BytesIO(), "png", compress_level=1)
    return data_url(png.getvalue(), "image/png")
