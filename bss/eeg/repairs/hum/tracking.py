"""Following the hum by complex demodulation, and subtracting it in place.

Its phase and size wander alike on all channels, so they are measured on all together, within each
segment. What is left, each channel's own gain, changes slowly and carries on across joins and
epochs. It is smoothed over as long as it allows, so that little but the hum is subtracted.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bss.arrays import Complex, Indices, Real
from bss.eeg.numerics import TINY_FLOAT64
from bss.eeg.repairs.hum.smoothing import smoothed
from bss.eeg.repairs.segments import Segment, usual_length
from bss.linalg import unit_rows

HOP_SECONDS = 0.25  # between the knots at which the hum is measured, in windows of two hops
HOPS_AT_ONCE = 256
ROWS_AT_ONCE = 8
NO_MEAN = 1e-3  # of a channel's hum is the most that rounding leaves in the mean of all
BESIDE = 3  # bins from a tone, where a Hann window passes none of it and the noise is measured
# Heuristics, set with the benchmarks' tuning seeds in view.
USUAL_NOISE = 2  # times the median; up to that, all knots count alike
SHARED_WIDTHS = (3, 5, 11)  # in knots
OWN_WIDTHS = (3, 7, 17, 45, 161)


def subtract_tones(
    data: Real,
    rows: list[int],
    parts: list[Segment],
    rate: float,
    frequency: float,
    orders: list[int],
) -> float:
    """Subtract the harmonics of those orders from some rows. Return their root mean square."""
    hop = min(round(HOP_SECONDS * rate), (usual_length(parts) - 1) // 2)
    knots = Knots([part for part in parts if part.length > 2 * hop], hop)
    step = 2 * np.pi * frequency / rate  # radians a sample
    tones, weights = knots.demodulated(data, rows, step * np.array(orders))
    average_reference = np.abs(tones[0].mean(axis=0)).sum() < NO_MEAN * np.abs(tones[0, 0]).sum()
    shared = _shared_course(tones[0], weights[0], knots)
    size, phase = np.abs(shared), np.unwrap(np.angle(shared))
    for tone, weight, order in zip(tones, weights, orders, strict=True):
        for first in range(0, len(rows), ROWS_AT_ONCE):
            some = slice(first, first + ROWS_AT_ONCE)
            gains = tone[some] * np.exp(-1j * order * phase) / np.maximum(size, TINY_FLOAT64)
            tone[some] = size * smoothed(gains, weight[some] * size**2, OWN_WIDTHS)
    if average_reference:  # which each channel's own smoothing would spoil
        tones -= tones.mean(axis=1, keepdims=True)
    knots.subtract(data, rows, tones, step, phase, np.array(orders))
    return float(np.sqrt(np.sum(np.mean(np.abs(tones) ** 2, axis=(1, 2))) / 2))


def _shared_course(tone: Complex, weights: Real, knots: "Knots") -> Complex:
    """Return the phase and the size that all channels share, with a mean square of about 1."""
    balanced = tone * np.sqrt(weights)
    pattern = np.linalg.eigh(balanced @ balanced.conj().T)[1][:, -1]
    # Each channel is regressed on a first guess, which gives its gain in its own units.
    guess = pattern.conj() @ balanced
    guess = unit_rows(guess) * np.sqrt(len(guess))
    gains = (weights * tone) @ guess.conj() / np.maximum(weights @ abs(guess) ** 2, TINY_FLOAT64)
    certainty = np.abs(gains) ** 2 @ weights
    course = gains.conj() @ (weights * tone) / np.maximum(certainty, TINY_FLOAT64)
    # Empty knots between the segments keep the phase of one from the next.
    places = np.arange(len(course)) + max(SHARED_WIDTHS) * knots.segment_numbers
    apart, known = np.zeros(places[-1] + 1, complex), np.zeros(places[-1] + 1)
    apart[places], known[places] = course, certainty
    return smoothed(apart, known, SHARED_WIDTHS)[places]


@dataclass(frozen=True, eq=False)
class Knots:
    """The samples, a hop apart, from the start of each segment to its end or just beyond."""

    parts: list[Segment]
    hop: int

    @cached_property
    def segment_numbers(self) -> Indices:
        counts = [-(-part.length // self.hop) + 1 for part in self.parts]
        return np.repeat(np.arange(len(counts)), counts)

    def _chunks(self) -> Iterator[tuple[Segment, int, int, int]]:
        """Yield a segment, the first hop in it, how many hops, and the knot that they start at."""
        knot = 0
        for part in self.parts:
            n_hops = -(-part.length // self.hop)
            for first in range(0, n_hops, HOPS_AT_ONCE):
                yield part, first, min(HOPS_AT_ONCE, n_hops - first), knot + first
            knot += n_hops + 1

    def demodulated(self, data: Real, rows: list[int], steps: Real) -> tuple[Complex, Real]:
        """Return each tone's amplitude and its weight, as tones x rows x knots.

        A knot whose window leaves its segment has no weight, and one in a burst has little.
        """
        hop = self.hop
        probes = (steps + BESIDE * np.pi / hop * np.array([[0], [-1], [1]])).ravel()
        times = np.arange(-hop, hop)
        window = np.cos(np.pi * (times + 0.5) / (2 * hop)) ** 2
        waves = window[:, None] * np.exp(-1j * np.outer(times, probes)) * 2 / hop
        shape = len(steps), len(rows), len(self.segment_numbers)
        tones, noise = np.zeros(shape, np.complex128), np.full(shape, np.inf)
        for part, first, count, knot in self._chunks():
            start = part.start + first * hop
            # Differences have no offset or drift to leak into the tones.
            x = np.diff(
                data[part.epoch, rows, start : min(start + (count + 1) * hop + 1, part.stop)]
            )
            whole = x.shape[1] // hop
            hops = x[:, : whole * hop].reshape(len(rows), whole, hop)
            halves = hops[:, :-1] @ waves[:hop].view(float) + hops[:, 1:] @ waves[hop:].view(float)
            tone, below, above = np.split(halves.view(complex).transpose(2, 0, 1), 3)
            inner = np.arange(1, whole)
            carrier = np.exp(1j * np.outer(steps, (first + inner) * hop))
            tones[..., knot + inner] = tone / (carrier * np.expm1(1j * steps)[:, None])[:, None]
            noise[..., knot + inner] = np.abs(below) ** 2 + np.abs(above) ** 2
        noise[noise == 0] = np.inf  # a pause, or a flat channel
        for row in noise.reshape(-1, shape[-1]):
            if (known := np.isfinite(row)).any():
                np.maximum(row, USUAL_NOISE * np.median(row[known]), out=row)
        return tones, 1 / noise

    def subtract(
        self, data: Real, rows: list[int], tones: Complex, step: float, phase: Real, orders: Indices
    ) -> None:
        """Subtract tones whose amplitudes, and shared phase, go straight from knot to knot."""
        rising = np.arange(self.hop) / self.hop
        for part, first, count, knot in self._chunks():
            left, right = slice(knot, knot + count), slice(knot + 1, knot + count + 1)
            angles = step * self.hop * (np.arange(first, first + count)[:, None] + rising)
            angles += np.outer(phase[left], 1 - rising) + np.outer(phase[right], rising)
            carriers = np.exp(1j * orders[:, None] * angles[:, None])  # hops x tones x samples
            waves = np.hstack([carriers * (1 - rising), carriers * rising])
            amplitudes = np.vstack([tones[..., left], tones[..., right]]).T  # hops x rows x tones
            hum = np.dstack([amplitudes.real, -amplitudes.imag]) @ np.hstack(
                [waves.real, waves.imag]
            )
            start = part.start + first * self.hop
            span = slice(start, min(start + count * self.hop, part.stop))
            x = data[part.epoch, rows, span]
            hum = hum.transpose(1, 0, 2).reshape(len(rows), -1)[:, : x.shape[1]]
            moves = _moving(x, self.hop)
            data[part.epoch, rows, span] = x - hum * moves


def _moving(x: Real, hop: int) -> Real:
    """Return 0 in the hops through which a channel is constant: a dropout does not hum."""
    starts = np.arange(0, x.shape[1], hop)
    changes = np.diff(x, append=np.full((len(x), 1), np.nan)) != 0
    changes[:, starts[1:] - 1] = False
    if x.shape[1] - starts[-1] > 1:
        changes[:, -1] = False
    moves = np.logical_or.reduceat(changes, starts, axis=1)
    return np.repeat(moves, np.diff(starts, append=x.shape[1]), axis=1)
