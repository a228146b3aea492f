"""Traces before and after for every stretch with a repair in it, as data for the page's script.

The page has a fixed budget. The more stretches there are, the fewer channels and points each gets.
"""

import base64
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import mne
import numpy as np

from bss.arrays import Indices, Real
from bss.eeg.channels import listed
from bss.eeg.formats import mne_warnings
from bss.eeg.preprocessing.joins import marked_joins, within, without_steps
from bss.eeg.preprocessing.line_noise import without_hum
from bss.eeg.recording import Recording, shape_of
from bss.eeg.repairs.record import Repair
from bss.eeg.result import Cleaned
from bss.report.eeg_plots import MOST_ROWS, MOST_TRACES, TRACE_SECONDS, front_to_back, row_spacing
from bss.report.envelope import envelope
from bss.signal.filters import band

MOST_VALUES = 2_400_000  # of a byte each, which make 3.2 MB of the page
MOST_STRETCHES = 1000  # beyond that, each is longer
MOST_SPANS = 10  # that a stretch names; one more stands for the rest
FEWEST_TRACES, FAIR_POINTS, MOST_POINTS = 4, 600, 1400  # channels go before points fall under fair
LEAD = 0.15  # the share of a stretch that comes before its first repair
MARGIN_SECONDS, LOW = 2, 0.5  # in which the display's high-pass settles, and its edge in Hz
LEVELS_PER_ROW = 127 // MOST_ROWS


class Span(NamedTuple):
    """A repair, in samples. Epochs count as laid end to end."""

    start: int
    stop: int
    repair: Repair


class Named(NamedTuple):
    """A span as the page shows it, in seconds."""

    start: float
    stop: float
    text: str
    repaired: bool
    rows: list[int]  # none if it is on all channels


def stretches(cleaned: Cleaned, original: Recording | None) -> dict[str, Any] | None:
    """Return what the page needs to show the repairs, or None if there are none."""
    if not cleaned.repairs or original is None:
        return None
    (n_epochs, _, n_times), rate = shape_of(cleaned.recording), cleaned.recording.info["sfreq"]
    total, spans = n_epochs * n_times, []
    for repair in cleaned.repairs:
        if repair.kind != "bad channel":
            first = (repair.epoch or 0) * n_times
            start = min(first + round(repair.start * rate), total - 1)
            stop = min(max(first + round(repair.stop * rate), start + 1), total)
            spans.append(Span(start, stop, repair))
    spans.sort(key=lambda span: span.start)
    length = min(round(TRACE_SECONDS * rate), total)
    while len(starts := _covering(spans, length, total)) > MOST_STRETCHES:
        length *= 2
    if not starts:  # a rebuilt channel can be seen anywhere
        starts = [(total - length) // 2]

    with mne_warnings.losses():
        painter = Painter.of(cleaned, original, MOST_VALUES // (2 * len(starts)))
        shown = [
            painter.paint(start, start + length, inside)
            for start, inside in zip(starts, _dealt(spans, starts, length), strict=True)
        ]
    return {
        "stretches": shown,
        "channels": cleaned.channels.labels,
        "rebuilt": _rows_of(cleaned.rebuilt, cleaned),
        "bad": _rows_of(cleaned.recording.info["bads"], cleaned),
        "seconds": length / rate,
        "total": total / rate,
        "epoch": n_times / rate if isinstance(cleaned.recording, mne.BaseEpochs) else None,
        "levels": LEVELS_PER_ROW,
        "microvolts": f"{1e6 * painter.spacing:g}",
    }


def _rows_of(names: Iterable[str], cleaned: Cleaned) -> list[int]:
    return [cleaned.recording.ch_names.index(name) for name in names]


def _covering(spans: list[Span], length: int, total: int) -> list[int]:
    """Return the starts of stretches that leave no part of any span unseen."""
    starts, seen = [], 0
    for span in spans:
        while span.stop > seen:
            # A repair that could be seen whole is not cut in two.
            fits = span.stop - span.start <= (1 - LEAD) * length
            start = span.start - int(LEAD * length) if fits or span.start >= seen else seen
            starts.append(int(np.clip(start, 0, total - length)))
            seen = starts[-1] + length
    return starts


def _dealt(spans: list[Span], starts: list[int], length: int) -> list[list[Span]]:
    """Return the spans that reach into each stretch."""
    dealt: list[list[Span]] = [[] for _ in starts]
    for span in spans:
        for k in range(
            bisect_right(starts, span.start - length), bisect_right(starts, span.stop - 1)
        ):
            dealt[k].append(span)
    return dealt


@dataclass(frozen=True, eq=False)
class Painter:
    cleaned: Cleaned
    original: Recording
    eeg: list[int]  # rows, from the front of the head to the back
    joins: Indices
    spacing: float  # between two traces, in the samples' unit
    n_traces: int
    n_points: int

    @classmethod
    def of(cls, cleaned: Cleaned, original: Recording, n_values: int) -> "Painter":
        rows = cleaned.channels.of_type("eeg")
        eeg = [rows[k] for k in front_to_back(cleaned.channels.select(rows))]
        n_epochs, _, n_times = shape_of(cleaned.recording)
        joins = np.union1d(marked_joins(cleaned.recording, eeg), n_times * np.arange(1, n_epochs))
        if isinstance(original, mne.BaseEpochs) and not original.preload:
            original = original.copy().load_data()  # which drops the same epochs as cleaning did
        n_traces = min(max(n_values // FAIR_POINTS, FEWEST_TRACES), MOST_TRACES, len(eeg))
        n_points = min(n_values // n_traces, MOST_POINTS)
        return cls(cleaned, original, eeg, joins, row_spacing(cleaned.after), n_traces, n_points)

    def paint(self, start: int, stop: int, spans: list[Span]) -> dict[str, Any]:
        recording = self.cleaned.recording
        (n_epochs, _, n_times), rate = shape_of(recording), recording.info["sfreq"]
        margin = round(MARGIN_SECONDS * rate)
        first, last = max(start - margin, 0), min(stop + margin, n_epochs * n_times)
        inner = slice(start - first, stop - first)
        both = np.nan_to_num(
            [self._read(it, first, last) for it in (self.original, recording)], posinf=0, neginf=0
        )
        chosen = self._most_telling((both[0] - both[1])[:, inner], spans)
        x = without_steps(both[:, chosen], within(self.joins, first, last))
        hum = self.cleaned.hum.frequency if self.cleaned.hum else self.cleaned.prepared.excerpt.hum
        x = band(without_hum(x - x.mean(axis=-1, keepdims=True), rate, hum), rate, LOW, None)
        _, values = envelope(x[..., inner].reshape(-1, stop - start).T, self.n_points // 2)
        levels = np.clip(values.T / self.spacing, -MOST_ROWS, MOST_ROWS) * LEVELS_PER_ROW
        return {
            "start": round(start / rate, 3),
            "rows": [self.eeg[k] for k in chosen],
            "spans": self._named(spans, rate),
            # Before and then after, each as traces x points.
            "levels": base64.b64encode(levels.round().astype(np.int8).tobytes()).decode(),
        }

    def _read(self, recording: Recording, start: int, stop: int) -> Real:
        if isinstance(recording, mne.io.BaseRaw):
            return recording.get_data(self.eeg, start, stop)
        n_times = len(recording.times)
        first, skipped = divmod(start, n_times)
        epochs = recording.get_data(copy=False)[first : (stop - 1) // n_times + 1, self.eeg]
        return np.hstack(epochs)[:, skipped : skipped + stop - start]

    def _most_telling(self, change: Real, spans: list[Span]) -> list[int]:
        """Return the channels that the repairs name, and then those that changed most."""
        names = self.cleaned.recording.ch_names
        named = {name for span in spans for name in span.repair.channels}
        unnamed = [names[row] not in named for row in self.eeg]
        return sorted(np.lexsort((-change.std(axis=1), unnamed))[: self.n_traces].tolist())

    def _named(self, spans: list[Span], rate: float) -> list[Named]:
        found, labels = [], self.cleaned.channels.labels
        for start, stop, repair in spans[:MOST_SPANS]:
            rows = _rows_of(repair.channels, self.cleaned)
            what = repair.kind if repair.repaired else "marked as bad"
            text = f"{what} {listed([labels[row] for row in rows], most=3)}".strip()
            found.append((start, stop, text, repair.repaired, rows))
        if rest := spans[MOST_SPANS:]:
            stop, repaired = max(it.stop for it in rest), all(it.repair.repaired for it in rest)
            found.append((rest[0].start, stop, f"{len(rest)} more", repaired, []))
        return [Named(round(it[0] / rate, 2), round(it[1] / rate, 2), *it[2:]) for it in found]
