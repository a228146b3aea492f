"""The pictures of the EEG report, as data for SVG: a figure apiece would take seconds to draw."""

import io
from typing import Any

import numpy as np
from PIL import Image

from bss.arrays import Indices, Real
from bss.eeg.channels import Channels
from bss.eeg.numerics import TINY, TINY_FLOAT64
from bss.eeg.topography import flatten, scalp_images
from bss.report.envelope import envelope
from bss.report.page import data_url
from bss.signal.power import periodograms
from bss.signal.statistics import mad_std

TRACE_SECONDS, MOST_TRACES = 10, 32
SPECTRUM_RANGE_DB = 40
SPECTRUM_SECONDS = 2  # the windows of a spectrum
PIXELS_PER_POINT = 1.5
ROW_DEVIATIONS = 8  # robust standard deviations between two traces, before rounding
MOST_ROWS = 6  # that a trace may stray from its own
MAP_PIXELS = 48
BLUE_TO_RED = np.array([[20, 75, 140], [125, 180, 215], [247] * 3, [235, 140, 110], [150, 15, 35]])


def points(x: Real, y: Real) -> str:
    return " ".join(["%.1f,%.1f"] * len(x)) % tuple(np.column_stack([x, y]).ravel().tolist())


def line(signal: Real, width: float) -> str:
    """Return the points of a signal that is already in pixels, upwards from y = 0."""
    positions, values = envelope(signal[:, None], int(width / PIXELS_PER_POINT))
    return points(positions * width / len(signal), -values[:, 0])


def loudest(power: Real, length: int) -> slice:
    """Return the stretch that holds the most power."""
    length = min(length, len(power))
    total = np.concatenate([[0], np.cumsum(power, dtype=np.float64)])
    start = int(np.argmax(total[length:] - total[:-length]))
    return slice(start, start + length)


def front_to_back(channels: Channels) -> Indices:
    return np.argsort(-np.nan_to_num(channels.positions[:, 1]), kind="stable")


def row_spacing(X: Real) -> float:
    """Return the distance between two traces, rounded to one digit."""
    return float(f"{max(ROW_DEVIATIONS * np.median(mad_std(X)), TINY):.0e}")


def traces(before: Real, after: Real, channels: Channels, width: int, row: int) -> dict[str, Any]:
    """Return a stretch of the channels before and after, front to back, at one scale."""
    order = front_to_back(channels)
    shown = order[np.linspace(0, len(order) - 1, min(len(order), MOST_TRACES)).round().astype(int)]
    bar, labels = row_spacing(after), channels.labels

    def trace(x: Real) -> str:
        return line(np.clip(x / bar, -MOST_ROWS, MOST_ROWS) * row, width)

    rows = [(labels[k], trace(before[k]), trace(after[k])) for k in shown]
    return {"rows": rows, "microvolts": f"{1e6 * bar:g}"}


def scalp_maps(maps: Real, channels: Channels) -> tuple[list[str], list[tuple[float, float]]]:
    """Return each map as an image, nose up, and the electrodes within a head of radius 50."""
    positions = channels.positions[channels.placed]
    images = scalp_images(maps[channels.placed], positions, size=MAP_PIXELS, masked=False)[:, ::-1]
    peaks = np.maximum(np.abs(maps[channels.placed]).max(axis=0), TINY_FLOAT64)
    levels, stops = images / peaks[:, None, None], np.linspace(-1, 1, len(BLUE_TO_RED))
    colours = np.stack([np.interp(levels, stops, part) for part in BLUE_TO_RED.T], axis=-1)
    electrodes = [(round(z.real, 1), round(-z.imag, 1)) for z in 100 * flatten(positions)]
    return [_png(image) for image in colours], electrodes


def _png(pixels: Real) -> str:
    content = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint8)).save(content, "png")
    return data_url(content.getvalue(), "image/png")


def spectrum(source: Real, rate: float, width: int, height: int, top_hz: float) -> str:
    frequencies, frames = periodograms(source, rate, seconds=SPECTRUM_SECONDS)
    shown = (frequencies >= 1) & (frequencies <= top_hz)
    decibels = 10 * np.log10(np.maximum(frames.mean(axis=1)[shown], TINY))
    depth = np.minimum((decibels.max() - decibels) / SPECTRUM_RANGE_DB, 1)
    return points(frequencies[shown] * width / top_hz, depth * height)


def time_course(source: Real, rate: float, width: int, height: int) -> tuple[str, int]:
    """Return the source's loudest seconds, and the sample at which they start."""
    span = loudest(source**2, round(TRACE_SECONDS * rate))
    low, high = source[span].min(), source[span].max()
    return line((source[span] - high) * height / max(high - low, TINY), width), span.start
