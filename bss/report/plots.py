"""Figures for notebooks. Each function returns a matplotlib figure that pyplot does not own."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from bss import metrics
from bss.errors import InputError
from bss.report.envelope import envelope

MAX_TRACES = 256


class NotebookFigure(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(png := io.BytesIO(), format="png")
        return png.getvalue()


def plot_sources(
    sources: ArrayLike, rate: float | None = None, names: Sequence[str] | None = None
) -> Figure:
    """Draw signals (samples x signals) one above the other, each at its own scale."""
    S = np.asarray(sources)
    if S.ndim != 2 or not S.size or S.shape[1] > MAX_TRACES:
        raise InputError(
            f"sources must be samples x at most {MAX_TRACES} signals, not {S.shape}. Transposed?"
        )
    n_signals = S.shape[1]
    figure = NotebookFigure(
        figsize=(9, 1 + min(0.6 * n_signals, 4 + 0.15 * n_signals)), layout="constrained"
    )
    axes = figure.subplots()
    positions, values = envelope(S)
    low, high = values.min(axis=0), values.max(axis=0)
    values = 0.9 * (values - (low + high) / 2) / np.where(high > low, high - low, 1)
    axes.plot(positions / (rate or 1), values - np.arange(n_signals), linewidth=0.7)
    labels = [f"source {k}" for k in range(n_signals)] if names is None else names
    axes.set_yticks(-np.arange(n_signals), labels, parse_math=False)
    axes.set(xlabel="seconds" if rate else "sample", ylim=(0.4 - n_signals, 0.6))
    axes.margins(x=0)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def plot_gain(unmixing: ArrayLike, mixing: ArrayLike) -> Figure:
    """Show how much of each true source is in each output. A good separation is a diagonal."""
    power = metrics.gain_matrix(unmixing, mixing) ** 2
    matched = [output for output in metrics.assign(power) if output >= 0]
    order = matched + [output for output in range(len(power)) if output not in matched]
    shares = power[order] / np.maximum(power[order].max(axis=1, keepdims=True), 1e-300)
    decibels = 10 * np.log10(np.maximum(shares, 1e-12))

    figure = NotebookFigure(figsize=(5.5, 4.5), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(decibels, vmin=-60, vmax=0, cmap="Blues")
    figure.colorbar(image, label="dB below the output's strongest source")
    step = -(-max(power.shape) // 16)
    axes.set_xticks(range(0, power.shape[1], step))
    axes.set_yticks(range(0, len(order), step), map(str, order[::step]))
    axes.set(xlabel="true source", ylabel="output")
    if max(power.shape) <= 10:
        for (row, column), level in np.ndenumerate(decibels):
            colour = "white" if level > -25 else "black"
            axes.text(column, row, str(round(level)), ha="center", va="center", color=colour)
    return figure


def plot_convergence(fits: Any) -> Figure:
    """Plot the gradient at each step, of a fitted estimator or of several in a list or a dict."""
    if not isinstance(fits, Mapping):
        fits = fits if isinstance(fits, list | tuple) else [fits]
        labelled = [(getattr(fit, "method", type(fit).__name__), fit) for fit in fits]
    else:
        labelled = list(fits.items())
    figure = NotebookFigure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for label, fit in labelled:
        if not hasattr(fit, "history_"):
            raise InputError(f"{label} has no history_. Pass estimators that have been fitted.")
        axes.semilogy(fit.history_, marker=".", label=str(label))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="step", ylabel="largest entry of the gradient")
    axes.grid(alpha=0.3)
    for text in axes.legend().get_texts():
        text.set_parse_math(False)
    return figure
