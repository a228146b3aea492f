"""Which model a recording needs. The simplest one that explains it is taken.

A mixing desk needs one matrix, and a room a filter from each microphone to each source. One talker
in noise has no second source to cancel, and a crowd has too many: both need filters that follow
the sound from moment to moment.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bss.arrays import Real, Spectra
from bss.audio import limits
from bss.audio.models import quality
from bss.audio.models.counting import real_sources
from bss.audio.models.crowd import count_talkers, fit_crowd
from bss.audio.models.instantaneous import BY_SPARSITY, fit_instantaneous
from bss.audio.models.late_copies import CLEAR, late_copy
from bss.audio.models.noise import fit_talker_in_noise
from bss.audio.models.quality import Candidate
from bss.audio.models.room import fit_room
from bss.audio.models.selection import has_delay
from bss.audio.models.separator import FirstOnly, Fixed, Separator
from bss.audio.options import Options
from bss.audio.preprocessing.faults import without_dropouts
from bss.audio.preprocessing.survey import Survey
from bss.audio.spectra import SHORT_WINDOW
from bss.audio.verdict.grades import UNKNOWN, Verdict, grade
from bss.errors import option
from bss.signal import TINY
from bss.signal.stft import window_size

DROPOUT = "Channel {} drops out at times. Those stretches were not fitted, and will not separate."
# A room's filters have enough freedom to lower any overlap a little.
CLEARLY_BETTER = 0.7  # of what a desk leaves
SELDOM_AT_ONCE = 0.1  # of a caller's energy, is the most that the other end says meanwhile

Progress = Callable[[float], None]


def choose_model(X: Spectra, rate: float, options: Options, notes: list[str]) -> str:
    """Return "instantaneous" or "room", given the excerpt's short spectra."""
    if options.model != "auto":
        return options.model
    if not has_delay(X, rate):
        return "instantaneous"
    if options.method is None:
        return "room"
    notes.append(
        f"The recording has delay or echo, as in a room, which {options.method} cannot undo. Leave "
        f"out {option('method')} to use the room model."
    )
    return "instantaneous"


def separate_desk(
    survey: Survey, X: Spectra, rate: float, options: Options, notes: list[str], progress: Progress
) -> Separator:
    """Fit one matrix. Try a crowd too and, if that leaves any doubt, a room."""
    x, n_sources = survey.excerpt, options.n_sources
    if n_sources and n_sources > survey.rank:
        return _crowd(x, survey.rank, rate, n_sources, "instantaneous", progress)
    best, method = fit_instantaneous(survey, X, rate, options)
    window = window_size(SHORT_WINDOW, rate) / rate if method == BY_SPARSITY else None
    found, count = _fixed(best, "instantaneous", method, window), len(best.taps)
    if options.method or count == 1 or survey.seconds < limits.SHORTEST["room"]:
        return found

    is_good = found.verdict is not None and found.verdict.quality == "good"
    # Strong noise hides a room's delays.
    is_open = options.model == "auto" and n_sources is None
    if is_open and not is_good and (alone := _talker_in_noise(x, rate, forced=False)):
        return alone
    # One matrix can look good on a crowd that takes turns, and a room's filters can look better.
    is_full = n_sources is None and count == survey.rank
    if is_full and (crowd := _counted_crowd(x, survey.rank, rate, "instantaneous", progress)):
        return crowd
    if options.model == "auto" and count <= limits.MAX_DIMENSIONS:
        late = late_copy(best.similarity.spectra)
        if late > CLEAR or not is_good:
            room = fit_room(x, rate, count, survey.rank, progress).similarity
            overlap = room.overlap.max() / (best.similarity.overlap.max() + TINY)
            cancels = late > CLEAR and late_copy(room.spectra) < CLEARLY_BETTER * late
            if overlap < (1 if cancels else CLEARLY_BETTER):
                return separate_room(survey, rate, n_sources, notes, progress)
    return found


def separate_room(
    survey: Survey, rate: float, n_sources: int | None, notes: list[str], progress: Progress
) -> Separator:
    limits.check_room(survey.seconds, n_sources)
    x, failing = without_dropouts(survey.excerpt, rate)
    if len(failing) and (call := _call(survey, x, rate, n_sources, progress)):
        return _room(call, rate)
    notes += [DROPOUT.format(channel + 1) for channel in survey.live[failing]]
    if (n_sources or 0) > survey.rank:
        return _crowd(x, survey.rank, rate, n_sources or 0, "room", progress)
    if n_sources in (None, 1) and (alone := _talker_in_noise(x, rate, n_sources == 1)):
        return alone
    best = fit_room(x, rate, n_sources, survey.rank, progress)
    is_full = n_sources is None and len(best.taps) == survey.rank and not best.has_own_microphones
    if is_full and (crowd := _counted_crowd(x, survey.rank, rate, "room", progress)):
        # An echo that passed for a talker spoils a crowd, and leaves the filters good.
        is_spoilt = crowd.verdict is not None and crowd.verdict.quality == "poor"
        if not (is_spoilt and quality.verdict(best, "room") == "good"):
            return crowd
    return _room(best, rate)


def unseparated(n_channels: int) -> Separator:
    """Pass the first channel on as it is."""
    taps = np.eye(1, n_channels)[:, :, None]
    verdict = Verdict.alike(UNKNOWN, 1)
    return Separator(Fixed(taps), taps, "room", "wpe", None, [0], ["source"], 0.0, verdict)


def _call(
    survey: Survey, muted: Real, rate: float, n_sources: int | None, progress: Progress
) -> Candidate | None:
    """Fit a channel that is silent at times as a caller's line, unless it is a failing microphone.

    While a microphone works, everybody is heard. While a line sounds, the caller alone speaks.
    """
    if n_sources == 1 or (n_sources or 0) > survey.rank:
        return None
    whole = fit_room(survey.excerpt, rate, n_sources, survey.rank, progress)
    if not whole.has_own_microphones:
        return None
    working = fit_room(muted, rate, len(whole.taps), survey.rank).similarity
    levels = working.energies / working.energies.max()
    is_one_missing = len(real_sources(working, "room", least=1)) < len(levels)
    return whole if is_one_missing or levels.min() < SELDOM_AT_ONCE else None


def _room(best: Candidate, rate: float) -> Separator:
    return _fixed(best, "room", "iva", best.taps.shape[2] / rate)


def _fixed(best: Candidate, model: str, method: str, window: float | None) -> Separator:
    """Put the tracks in the order of their own microphones, or else the loudest first."""
    similarity, channels = best.similarity, np.array(best.reference_channels)
    order = np.argsort(channels if best.has_own_microphones else -similarity.energies, stable=True)
    kinds = np.where(similarity.is_steady_noise, "noise", "source")
    return Separator(
        filters=Fixed(best.taps[order]),
        taps=best.taps[order],
        model=model,
        method=method,
        window=window,
        microphones=channels[order].tolist(),
        kinds=kinds[order].tolist(),
        overlap=float(similarity.overlap.max()),
        verdict=Verdict.alike(quality.verdict(best, model), len(order)),
    )


def _talker_in_noise(x: Real, rate: float, forced: bool) -> Separator | None:
    found = fit_talker_in_noise(x, rate, forced)
    if found is None:
        return None
    count = 1 if forced else 2
    return Separator(
        filters=FirstOnly(found) if forced else found,
        taps=found.taps[:count],
        model="room",
        method=found.method,
        window=found.window,
        microphones=[found.microphone] * count,
        kinds=["talker", "noise"][:count],
        verdict=Verdict([grade(found.sdr), UNKNOWN][:count], [found.sdr, None][:count]),
    )


def _counted_crowd(
    x: Real, rank: int, rate: float, model: str, progress: Progress
) -> Separator | None:
    count = count_talkers(x, rate, model == "instantaneous", rank)
    if count.n <= rank or not count.together:
        return None
    found = _crowd(x, rank, rate, count.n, model, progress)
    return replace(found, count_confidence=count.confidence)


def _crowd(
    x: Real, rank: int, rate: float, n_sources: int, model: str, progress: Progress
) -> Separator:
    found = fit_crowd(x, rate, n_sources, model == "instantaneous", progress, rank)
    return Separator(
        filters=found,
        taps=None,
        model=model,
        method=found.method,
        window=found.window,
        microphones=found.microphones,
        kinds=["talker"] * n_sources,
        verdict=found.verdict,
    )
