"""A few seconds to listen to for each track: where it is active, with its microphone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bss.arrays import Mask, Real
from bss.audio.activity import Span
from bss.audio.io.tracks import Track

EACH, IN_ALL = 18, 120  # seconds for one track, and for all, which bounds the report's size
PIECE = 5  # seconds, at least: a sentence
LEAD_IN = 0.3  # seconds before the first word
GRID = 0.1  # seconds between the starts that are tried
FADE = 0.01  # seconds at each cut, against clicks


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Stretches of one track end to end, and the same of its microphone."""

    spans: list[Span]
    before: Real  # samples, with the tracks' gain
    after: Real


def take_excerpts(
    microphones: Track,
    sources: Track,
    heard_in: Sequence[int],
    activity: list[list[Span]],
    rate: int,
    gain: float,
) -> list[Excerpt]:
    """Return one for each source. `heard_in` has the sources' channels in `microphones`."""
    chosen = choose_spans(activity, sources.n_samples / rate)
    return [
        Excerpt(
            spans,
            before=gain * _joined(microphones, channel, spans, rate),
            after=gain * _joined(sources, source, spans, rate),
        )
        for source, (channel, spans) in enumerate(zip(heard_in, chosen, strict=True))
    ]


def choose_spans(activity: list[list[Span]], duration: float) -> list[list[Span]]:
    """Choose stretches for each track, from the beginning, middle and end of its activity."""
    allowed = min(EACH, IN_ALL / len(activity))
    if duration <= allowed:
        return [[(0.0, duration)] for _ in activity]
    n_pieces = max(int(allowed // PIECE), 1)
    is_active = np.zeros((len(activity), int(duration / GRID)), bool)
    for row, spans in zip(is_active, activity, strict=True):
        for start, stop in spans:
            row[round(start / GRID) : round(stop / GRID)] = True
    n_active, length = is_active.sum(axis=0), int(allowed / n_pieces / GRID)
    return [_pieces(own, n_active > own, n_pieces, length) for own in is_active]


def _pieces(own: Mask, others: Mask, count: int, length: int) -> list[Span]:
    """Prefer stretches where others are heard too, since only there do before and after differ."""
    own_time, their_time = (
        np.convolve(row, np.ones(length))[length - 1 :] for row in (own, others)
    )  # from each start on
    merit = own_time + np.minimum(own_time, 2 * their_time)
    candidates = np.flatnonzero(own) if own.any() else np.arange(len(own))
    starts: list[int] = []
    for part in np.array_split(candidates, count):
        placed = np.clip(part - round(LEAD_IN / GRID), 0, len(own) - length)
        is_free = placed >= (starts[-1] + length if starts else 0)
        if is_free.any():
            starts.append(int(placed[is_free][merit[part[is_free]].argmax()]))
    return [(round(start * GRID, 1), round((start + length) * GRID, 1)) for start in starts]


def _joined(track: Track, channel: int, spans: list[Span], rate: int) -> Real:
    pieces = []
    for start, stop in spans:
        piece = track.read(round(start * rate), round(stop * rate))[channel]
        from_edge = np.minimum(np.arange(len(piece)), np.arange(len(piece))[::-1])
        pieces.append((piece - piece.mean()) * np.minimum(from_edge / (FADE * rate), 1))
    return np.concatenate(pieces, dtype=np.float32)
