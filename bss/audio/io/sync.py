"""How one recorder's clock runs against another's, found from the phase of their common sound."""

from typing import NamedTuple

import numpy as np

from bss.arrays import Complex, Indices, Real
from bss.audio.io.matching import MAX_DRIFT, PROBE, SKETCH_RATE, Match
from bss.audio.io.tracks import Track
from bss.signal import TINY
from bss.signal.stft import STFT, hann, window_size

# All are empirical, set by trial on simulated recordings like those of the tests.
IN_STEP = 2  # times as steady with no offset as with one
WINDOW = 0.128  # seconds
N_FRAMES = 256  # to one search for the drift
LOWEST_BIN = 8  # about 60 Hz
TOP, TOP_OF_RATE = 5000, 0.45  # hertz, and the fraction of the rate that resampling leaves whole
SLIP = 40e-6  # seconds of slip, over a search's span, between the drifts that it tries
DOUBT = 8  # such steps, by which a search's answer may be off
WIDENING = 4  # from one search's span to the next
HARMONICS = 4
STEADIER = 1.02  # times as steady as with no drift, for a drift to be believed


class Clock(NamedTuple):
    """What happens at time t by the first recorder is at `offset + (1 + drift) t` by the other."""

    offset: float
    drift: float

    def inverse(self) -> "Clock":
        """Return the first recorder's clock against the other's."""
        return Clock(-self.offset / (1 + self.drift), -self.drift / (1 + self.drift))

    def then(self, onward: "Clock") -> "Clock":
        """Return a third recorder's clock against the first's, given it against the other's."""
        return Clock(
            onward.offset + (1 + onward.drift) * self.offset,
            self.drift + onward.drift + self.drift * onward.drift,
        )


def already_in_step(first: Track, other: Track, rate: int) -> bool:
    """Whether phases agree far better with no offset than with some.

    This finds what a sketch can miss: high sounds, or two talkers whose correlations cancel.
    """
    times = np.linspace(0, min(first.n_samples, other.n_samples) / rate, N_FRAMES)
    unshifted, shifted = (
        _Phases(first, other, rate, times, Match(0, offset, 0), 0).steadiness(0, harmonics=2)
        for offset in (0, WINDOW)
    )
    return unshifted > IN_STEP * shifted


def find_clock(first: Track, other: Track, rate: int, match: Match) -> Clock:
    """Find the drift that keeps the phase between the tracks steadiest.

    The search starts around the match and widens in time as it narrows in drift.
    """
    begin = max(0.0, -match.offset)
    end = min(first.n_samples / rate, other.n_samples / rate - match.offset)
    drift, doubt, span = 0.0, MAX_DRIFT, float(PROBE)
    while True:
        span = min(span, end - begin)
        low = np.clip(match.time - span / 2, begin, end - span)
        times = np.linspace(low, low + span, min(N_FRAMES, int(2 * span / WINDOW) + 2))
        phases = _Phases(first, other, rate, times, match, drift)
        step = SLIP / span
        drift = phases.steadiest(drift, doubt, step, harmonics=1)
        if span == end - begin:
            break
        doubt, span = DOUBT * step, WIDENING * span
    for finer in (step / 2, step / 8, step / 32):
        drift = phases.steadiest(drift, 5 * finer, finer, harmonics=HARMONICS)
    # Talkers who take turns from different places look a little like drift.
    gain = phases.steadiness(drift, HARMONICS) / (phases.steadiness(0, HARMONICS) + TINY)
    if gain < STEADIER or abs(drift) < step / DOUBT:
        drift = 0.0
    offset = (round(match.offset * rate) + phases.delay(drift, 2 * rate // SKETCH_RATE)) / rate
    return Clock(offset - drift * match.time, drift)


def _spectra_at(track: Track, starts: Indices, size: int) -> Complex:
    """Return bins x frames, scaled so that their products cannot leave float32's range."""
    end_to_end = np.concatenate([track.read(start, start + size)[0] for start in starts])
    window = hann(size) / (np.abs(end_to_end).max() + TINY)
    return STFT(window, size, "ortho").forward(end_to_end)


class _Phases:
    """The phase of one track against another, bins x frames, with the frames roughly in step."""

    def __init__(
        self, first: Track, other: Track, rate: int, times: Real, match: Match, drift: float
    ) -> None:
        size = window_size(WINDOW, rate)
        bins = slice(LOWEST_BIN, min(round(TOP * size / rate), round(TOP_OF_RATE * size)))
        starts = np.round(times * rate).astype(int) - size // 2
        self._elapsed = (times - match.time) * rate
        self._shifts = np.round(drift * self._elapsed)
        theirs = starts + round(match.offset * rate) + self._shifts.astype(int)
        cross = (
            _spectra_at(other, theirs, size)[bins] * _spectra_at(first, starts, size)[bins].conj()
        )
        self._phasors = cross / (np.abs(cross) + TINY)
        self._frequencies = 2 * np.pi * np.arange(size)[bins].astype(np.float32) / size

    def steadiness(self, drift: float, harmonics: int) -> float:
        """Return how much each bin's phases cluster. Harmonics tell talkers' clusters apart."""
        phasors = self._without_drift(drift)
        total, power = 0.0, np.ones_like(phasors)
        for _ in range(harmonics):
            power *= phasors
            total += float(np.linalg.norm(power.sum(axis=1))) ** 2
        return total

    def steadiest(self, centre: float, doubt: float, step: float, harmonics: int) -> float:
        count = int(np.ceil(doubt / step))
        drifts = centre + step * np.arange(-count, count + 1)
        return float(max(drifts, key=lambda drift: self.steadiness(drift, harmonics)))

    def delay(self, drift: float, reach: int) -> int:
        """Return the offset that is left, in samples, which the sketches were too slow to show."""
        lags = np.arange(-reach, reach + 1)
        by_bin = self._without_drift(drift).sum(axis=1)
        correlation = np.exp(1j * np.outer(lags, self._frequencies)) @ by_bin
        return int(lags[np.abs(correlation.real).argmax()])

    def _without_drift(self, drift: float) -> Complex:
        """Return the phase differences that would be left without this drift."""
        late = (drift * self._elapsed - self._shifts).astype(np.float32)
        angles, turn = np.outer(late, self._frequencies).T, np.empty_like(self._phasors)
        turn.real, turn.imag = np.cos(angles), np.sin(angles)
        return self._phasors * turn
