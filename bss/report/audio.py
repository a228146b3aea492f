"""The page that lets one hear and see a recording before and after its separation."""

import io
from pathlib import Path

import numpy as np
import soundfile
from matplotlib.figure import Figure

from bss.arrays import Array
from bss.audio.files import gain_against_clipping
from bss.audio.results import Results, describe
from bss.audio.spectra import stft, window_size
from bss.report.page import data_url, render

MAX_MICROPHONES = 4  # shown; the rest sound much the same
TOP = 8000  # hertz
RANGE = 70  # decibels from black to the loudest


def write_report(path: Path, results: Results, findings: dict[str, str] | None = None) -> None:
    """Write one self-contained HTML file. `findings` replaces the summary's own description."""
    summary, rate = results.summary, results.summary["rate"]
    live = [c for c in range(len(results.before)) if c + 1 not in summary["dead_channels"]]
    shown = live[:MAX_MICROPHONES]
    before = results.before[shown] * gain_against_clipping(np.abs(results.before).max())
    titles = [f"Microphone {channel + 1}" for channel in shown] + [
        f"{source['file']}, as microphone {source['microphone']} has it"
        for source in summary["sources"]
    ]
    signals = [*before, *results.after]
    levels = [_levels(signal, rate) for signal in signals]
    loudest = max(level.max() for level in levels)
    span = results.preview_start, results.preview_start + before.shape[1] / rate
    clips = [
        {
            "title": title,
            "sound": _sound(signal, rate),
            "image": _image(level - loudest, span, rate),
        }
        for title, signal, level in zip(titles, signals, levels, strict=True)
    ]
    page = render(
        "audio.html",
        summary=summary,
        names=[Path(file["path"]).name for file in summary["inputs"]],
        corrections=results.corrections,
        findings=findings or describe(summary),
        span=span if before.shape[1] < summary["samples"] else None,
        n_live=len(live),
        decibels=RANGE,
        before=clips[: len(shown)],
        after=clips[len(shown) :],
    )
    path.write_text(page, encoding="utf-8", errors="replace")


def _sound(signal: Array, rate: int) -> str:
    # Browsers play WAV at any rate from 3 kHz up, and FLAC, at half the size, at the usual ones.
    kind = "flac" if 8000 <= rate <= 48_000 else "wav"
    soundfile.write(file := io.BytesIO(), signal, rate, "PCM_16", format=kind)
    return data_url(file.getvalue(), f"audio/{kind}")


def _levels(signal: Array, rate: int) -> Array:
    size = window_size(0.032, rate)
    spectra = stft(signal[None] - signal.mean(), size, size // 2, round(TOP * size / rate))[0]
    return 20 * np.log10(np.abs(spectra) + 1e-12)


def _image(levels: Array, span: tuple[float, float], rate: int) -> str:
    figure = Figure(figsize=(10, 1.9))
    axes = figure.add_axes((0.05, 0.22, 0.935, 0.73))
    extent = (*span, 0, min(TOP, rate / 2) / 1000)
    axes.imshow(levels, "magma", aspect="auto", vmin=-RANGE, vmax=0, origin="lower", extent=extent)
    axes.set(xlabel="seconds", ylabel="kHz")
    figure.savefig(png := io.BytesIO(), format="png", dpi=100, pil_kwargs={"compress_level": 3})
    return data_url(png.getvalue(), "image/png")
