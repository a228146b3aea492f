"""One pass over the finished tracks, for the verdict on each and along the recording."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from bss.arrays import Real
from bss.audio.io.tracks import Track
from bss.audio.paths import best_path
from bss.audio.spectra import SHORT_WINDOW
from bss.audio.verdict.company import Listener
from bss.audio.verdict.errors import FRAMES, PATCH, Errors, estimate_errors
from bss.audio.verdict.grades import FAIR, GOOD, UNKNOWN, Stretch, Verdict, grade, worst
from bss.signal import TINY
from bss.signal.stft import STFT, hann, window_size

BINS = 320  # of the short window: to 5 kHz, which holds nearly all of speech's energy
CELLS_A_BLOCK = 40  # 20 s at most
VOICE_BLOCKS = 12  # that are listened to for two voices; more would cost time and add little
DESK_BLOCKS = 2  # the same for a matrix, whose fit is so quick that listening would dwarf it
LOWER = {"good": "fair", "fair": "poor"}
HIGHEST = 40  # decibels; no more is claimed

# These were set on scenes like those of benchmarks/verdicts.py.
PAUSE = 0.05  # of the mean energy of a cell; a fainter one counts for less
BRIEF = 3  # cells; what is louder than all but these may be a pop or a bump
NEW_STRETCH = 10  # decibels times cells, by which a grade must fit better to start a stretch
# The evidence for two voices that it takes. A lone track has no other check on it, but echo fills
# its pauses as a second talker would. "Poor" needs more than a doubt.
ALONE, ALONE_IN_ECHO, SURE = -2, 2, 4
TWO_VOICES = (
    "Track {} may hold two voices, or else has much echo. Talkers who are in the same direction "
    "from the microphones cannot be told apart. Listen to it."
)
POOR_IN_PART = (
    "Part of the recording is poorly separated. Somebody may speak there who has no track; if so, "
    "ask for one more source."
)


class Known(NamedTuple):
    """What a model knows of its tracks, and a look at them would not show."""

    kinds: list[str]
    doubt: str | None = None  # why a talker may be missing, which rules out "good"
    sir: float | None = None  # its own estimate, if its filters hide their errors
    are_independent: bool = False  # which for one matrix is proof enough, and needs no figure
    balance: Real | None = None  # gains that make the tracks' levels comparable


def judge(tracks: Track, rate: float, known: Known, is_live: bool = False) -> Verdict:
    kinds, size = known.kinds, window_size(SHORT_WINDOW, rate)
    judged = [k for k, kind in enumerate(kinds) if kind != "noise"] or list(range(len(kinds)))
    talkers = [place for place, k in enumerate(judged) if kinds[k] == "talker"]
    n_cells = -(-tracks.n_samples // (FRAMES * size // 2))
    n_blocks = -(-n_cells // CELLS_A_BLOCK)
    step = -(-n_blocks // (DESK_BLOCKS if known.are_independent else VOICE_BLOCKS))
    estimates, heard = [], Listener()
    for number, x in enumerate(_blocks(tracks, size, n_cells, n_blocks)):
        is_heard = bool(talkers) and number % step == 0
        if known.are_independent and not is_heard:
            continue
        powers = _powers((x if known.balance is None else known.balance[:, None] * x)[judged], size)
        if is_heard:
            heard.add(powers)
        if not known.are_independent:
            estimates.append(estimate_errors(powers[:, PATCH:]))

    verdict = Verdict.alike(UNKNOWN, len(kinds))
    if known.are_independent:
        for k in judged:
            verdict.tracks[k] = "good"
    else:
        found = Errors(*np.concatenate(estimates, axis=2))
        errors = np.maximum(found.misplaced, found.noise * (len(judged) < len(kinds)))
        if known.sir is not None:
            errors = found.total * 10 ** (-known.sir / 10)
        energies, errors = _tempered(found.total, errors)
        for k, sir in zip(judged, _decibels(energies.sum(axis=1), errors.sum(axis=1)), strict=True):
            verdict.tracks[k], verdict.sirs[k] = grade(sir), float(sir)
        cell, seconds = FRAMES * size / 2 / rate, tracks.n_samples / rate
        stretches = _stretches(energies.sum(axis=0), errors.sum(axis=0), cell, seconds)
        verdict = verdict._replace(stretches=stretches)
    two_voices = {judged[place]: heard.two_voices(place) for place in talkers}
    return _doubted(verdict, two_voices, known.doubt, is_live)


def _doubted(
    verdict: Verdict, two_voices: dict[int, float], doubt: str | None, is_live: bool
) -> Verdict:
    """Mark a verdict down if a talker may be missing."""
    judged = [k for k, word in enumerate(verdict.tracks) if word != UNKNOWN]
    # Every further track is a further chance of a false alarm.
    doubtful = np.log(len(judged) / 2) if len(judged) > 1 else ALONE_IN_ECHO if is_live else ALONE
    least = {"good": doubtful, "fair": SURE, "poor": np.inf}
    if shared := [k for k, evidence in two_voices.items() if evidence > least[verdict.tracks[k]]]:
        verdict = _marked_down(verdict, shared, TWO_VOICES.format(shared[0] + 1))
    if verdict.quality == "good" and doubt:
        return _marked_down(verdict, judged, doubt)
    if verdict.quality == "good" and any(part.quality == "poor" for part in verdict.stretches):
        return _marked_down(verdict, judged, POOR_IN_PART)._replace(stretches=verdict.stretches)
    return verdict


def _marked_down(verdict: Verdict, tracks: list[int], cause: str) -> Verdict:
    """Lower some tracks by a grade, and withhold their figures, which would flatter them."""
    lowered = [k for k in tracks if verdict.tracks[k] in LOWER]
    if not lowered:
        return verdict
    grades = [LOWER[word] if k in lowered else word for k, word in enumerate(verdict.tracks)]
    sirs = [None if k in lowered else sir for k, sir in enumerate(verdict.sirs)]
    capped = [
        part._replace(quality=worst([part.quality, *(grades[k] for k in lowered)]))
        for part in verdict.stretches
    ]
    return Verdict(grades, sirs, _merged(capped), cause)


def _blocks(tracks: Track, size: int, n_cells: int, n_blocks: int) -> Iterator[Real]:
    """Yield the samples of whole cells, at a level that float32 suits."""
    hop, gain = size // 2, None
    for first, last in pairwise(np.linspace(0, n_cells, n_blocks + 1).astype(int).tolist()):
        x = tracks.read(first * FRAMES * hop - hop // 2, last * FRAMES * hop + hop - hop // 2)
        if gain is None and (peak := np.abs(x).max()):
            gain = 1 / peak
        x *= gain or 1
        yield x


def _powers(x: Real, size: int) -> Real:
    n_bins = min(BINS, size // 2 // PATCH * PATCH)
    return (
        np.ascontiguousarray(np.abs(STFT(hann(size), size // 2, "ortho").forward(x, n_bins))) ** 2
    )


def _tempered(energies: Real, errors: Real) -> tuple[Real, Real]:
    """Keep one loud cell from deciding the verdict, and a cell's error within its energy."""
    totals = energies.sum(axis=0) + TINY
    gains = np.minimum(np.sort(totals)[-BRIEF:][0] / totals, 1)
    return gains * energies, gains * errors * np.minimum(totals / (errors.sum(axis=0) + TINY), 1)


def _stretches(energies: Real, errors: Real, cell: float, seconds: float) -> list[Stretch]:
    """Return the fewest stretches whose grades fit the cells. Pauses go with their neighbours."""
    sirs = _decibels(energies, errors)[:, None]
    misfits = np.maximum([-np.inf, FAIR, GOOD] - sirs, sirs - [FAIR, GOOD, np.inf])
    weights = np.minimum(energies / (PAUSE * energies.mean() + TINY), 1) ** 2
    path = best_path(weights[:, None] * np.clip(misfits, 0, GOOD - FAIR), NEW_STRETCH)
    stretches = []
    for first, last in pairwise([0, *(np.flatnonzero(np.diff(path)) + 1).tolist(), len(path)]):
        sir = _decibels(energies[first:last].sum(), errors[first:last].sum())
        stretches.append(Stretch(first * cell, min(last * cell, seconds), grade(float(sir))))
    return _merged(stretches)


def _merged(stretches: list[Stretch]) -> list[Stretch]:
    runs = (list(run) for _, run in groupby(stretches, lambda part: part.quality))
    return [run[0]._replace(stop=run[-1].stop) for run in runs]


def _decibels(energies: Real, errors: Real) -> Real:
    return np.minimum(10 * np.log10((energies + TINY) / (errors + TINY)), HIGHEST)
