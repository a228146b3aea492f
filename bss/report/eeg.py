"""The page that explains a cleaning. Of the header, it uses only the channels and the rate."""

from os import PathLike, fsencode
from pathlib import Path
from typing import Any
from urllib.parse import quote

import mne
import numpy as np

from bss.eeg import saved
from bss.eeg.recording import Recording
from bss.eeg.result import Cleaned
from bss.report import eeg_plots as plots
from bss.report.eeg_repairs import stretches
from bss.report.page import render
from bss.tables.writer import as_text

TRACE_WIDTH, TRACE_ROW = 900, 20  # pixels
SPECTRUM_WIDTH, COURSE_WIDTH, HEIGHT = 200, 560, 80
TOP_HZ, TICK_HZ = 100, 20
FEWEST_FOR_A_MAP = 3  # electrodes with positions; with fewer, weights are shown as bars
MOST_BARS = 8


def eeg_report(
    cleaned: Cleaned,
    title: str = "EEG",
    *,
    original: Recording | None = None,
    table: str | PathLike[str] | None = None,
) -> str:
    """Return a self-contained HTML page on what was removed from a recording, and why.

    Parameters
    ----------
    cleaned : Cleaned
        The result of `bss.eeg.clean`.
    title : str
        What the page calls the recording.
    original : mne.io.Raw, mne.Epochs or None
        The recording that was cleaned. With it, the page has traces for each repaired stretch.
    table : str, path or None
        Where `save_components` wrote, if the page will lie beside that. The table that the page
        saves then applies from any folder. Otherwise it must be put beside its decomposition.

    Returns
    -------
    str
        The page, to be written in UTF-8.

    Examples
    --------
    >>> from bss.eeg import clean, simulate
    >>> page = eeg_report(clean(simulate(6, seconds=30).raw), title="rest")
    >>> "rest, cleaned" in page
    True
    """
    prepared, rate = cleaned.prepared, cleaned.prepared.excerpt.rate
    change = sum((old - new) ** 2 for old, new in zip(cleaned.before, cleaned.after, strict=True))
    span = plots.loudest(np.sqrt(change) * prepared.good, round(plots.TRACE_SECONDS * rate))
    loudest = cleaned.before[:, span], cleaned.after[:, span]
    top_hz = min(TOP_HZ, rate / 2)
    return render(
        "eeg.html",
        title=title,
        cleaned=cleaned,
        traces=plots.traces(*loudest, prepared.channels, TRACE_WIDTH, TRACE_ROW),
        repairs=stretches(cleaned, original),
        table=_table(cleaned, title, table),
        in_volts=prepared.factor_to_volts == 1,
        where=_where(cleaned, span.start),
        seconds=(span.stop - span.start) / rate,
        hertz=[
            (f, round(f * SPECTRUM_WIDTH / top_hz, 1)) for f in range(0, int(top_hz) + 1, TICK_HZ)
        ],
        size={
            "trace": TRACE_WIDTH,
            "row": TRACE_ROW,
            "spectrum": SPECTRUM_WIDTH,
            "course": COURSE_WIDTH,
            "height": HEIGHT,
        },
        **_cards(cleaned, top_hz),
    )


def _table(cleaned: Cleaned, title: str, table: str | PathLike[str] | None) -> dict[str, Any]:
    """Return the components table, for the page to change and save."""
    path = Path(table or title.replace("/", "_") + saved.TABLE_SUFFIX)
    name = saved.stored_name(path) if table else saved.name_of(cleaned.to_mne())
    rows = saved.table_rows(cleaned.components, name)
    return {
        "name": path.name,
        "columns": saved.COLUMNS,
        "rows": [[as_text(str(cell)) for cell in row] for row in rows],
        "place": saved.PLACE,
        "decomposition": quote(fsencode(saved.ica_beside(path).name)) if table else None,
    }


def _cards(cleaned: Cleaned, top_hz: float) -> dict[str, Any]:
    prepared, maps = cleaned.prepared, cleaned.decomposition.mixing
    rate, channels = prepared.excerpt.rate, prepared.channels
    good = np.flatnonzero(prepared.good)
    sources = prepared.sources(cleaned.decomposition.unmixing)
    placed = channels.placed.sum() >= FEWEST_FOR_A_MAP
    images, electrodes = plots.scalp_maps(maps, channels) if placed else ([], [])
    cards, labels = [], channels.labels
    for component in sorted(cleaned.components, key=lambda c: (not c.removed, not c.suspected)):
        k = component.index
        course, start = plots.time_course(sources[k], rate, COURSE_WIDTH, HEIGHT)
        strongest = sorted(np.argsort(-np.abs(maps[:, k]))[:MOST_BARS])
        weights = maps[:, k] / np.abs(maps[:, k]).max()
        cards.append(
            {
                "component": component,
                "image": images[k] if images else None,
                "bars": [(labels[row], round(weights[row], 2)) for row in strongest],
                "spectrum": plots.spectrum(sources[k], rate, SPECTRUM_WIDTH, HEIGHT, top_hz),
                "course": course,
                "where": _where(cleaned, good[start]),
            }
        )
    return {"cards": cards, "electrodes": electrodes}


def _where(cleaned: Cleaned, sample: int) -> str:
    excerpt = cleaned.prepared.excerpt
    if isinstance(cleaned.recording, mne.BaseEpochs):
        return f"from epoch {excerpt.pieces[sample // excerpt.piece_length][0]} on"
    return f"from {excerpt.indices[sample] / excerpt.full_rate:.1f} s"
