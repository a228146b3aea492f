"""Which model a recording needs. The simplest one that explains it is taken.

A mixing desk needs one matrix, and a room a filter from each microphone to each source. One talker
in noise has no second source to cancel, and a crowd has too many: both need filters that follow
the sound from moment to moment.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from bss.arrays import Real, Spectra
from bss.audio import limits
from bss.audio.models.crowd import count_talkers
from bss.audio.models.instantaneous import BY_SPARSITY, fit_instantaneous
from bss.audio.models.late_copies import CLEAR, late_copy
from bss.audio.models.leftovers import are_clean, share_a_source
from bss.audio.models.movement.following import follow
from bss.audio.models.quality import Candidate, Similarity, plain_verdict
from bss.audio.models.room import fit_room, judge_taps
from bss.audio.models.selection import has_delay
from bss.audio.models.separator import (
    EachWithoutEcho,
    Progress,
    Separator,
    of_crowd,
    of_filters,
    of_room,
    of_talker_in_noise,
)
from bss.audio.options import Options
from bss.audio.preprocessing.faults import without_dropouts
from bss.audio.preprocessing.scan import Scan
from bss.audio.preprocessing.survey import Survey
from bss.audio.spectra import SHORT_WINDOW
from bss.audio.verdict.grades import UNKNOWN, Verdict
from bss.errors import option
from bss.signal.stft import window_size

DROPOUT = "Channel {} drops out at times. Those stretches were not fitted, and will not separate."
STRANGER = (
    "Sound comes from more places than there are tracks, and it is not sure that somebody only "
    "moved. If a talker has no track, ask for one more source."
)
UNDER_NOISE = "There are signs of a second voice, or of music, in the noise."
ONLY_NOISE = "Channel {} carries only noise, so nothing could be separated. Check its microphone."
NO_ECHO = (
    "No delay or echo was heard, yet one matrix does not separate the recording. It may have more "
    "sources than channels; if so, say how many with {}."
)
# A room's filters have enough freedom to lower any overlap a little.
CLEARLY_BETTER = 0.7  # of what a desk leaves
BRIEF = 16  # seconds; so much is fitted whole, and is too little to tell a swap by voice
WELL_APART = 0.36  # the likeness of outputs that are some 12 dB apart
UNMIXED = 0.01  # of one channel's part in a track; another's that is less is chance
SELDOM_AT_ONCE = 0.1  # of a talker's energy, is the most that comes while a caller speaks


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
        # In a crowd, leads and lags cancel, and with noise a room can pass for a desk without pans.
        if options.model == "auto" and count_talkers(x, rate, True, survey.rank).n < 2:
            return separate_room(survey, rate, n_sources, notes, progress)
        return of_crowd(x, survey.rank, rate, n_sources, "instantaneous", progress)
    best, method = fit_instantaneous(survey, X, rate, options)
    window = window_size(SHORT_WINDOW, rate) / rate if method == BY_SPARSITY else None
    found, count = of_filters(best, "instantaneous", method, window), len(best.taps)
    if (channel := _unheard_channel(best, survey, found.kinds)) is not None:
        cause = ONLY_NOISE.format(channel + 1)
        return replace(found, verdict=Verdict(["poor", UNKNOWN], [None, None], cause=cause))
    if options.method or count == 1 or survey.seconds < limits.SHORTEST["room"]:
        return found

    # One matrix can look good on a crowd that takes turns, and a room's filters can look better.
    is_full = n_sources is None and count == survey.rank and share_a_source(best.similarity.spectra)
    if is_full:
        found = _with_count(found, survey, x, rate, "instantaneous", progress)
    if found.count_confidence is not None:
        return found

    @cache
    def as_room() -> Similarity:
        return fit_room(x, rate, count, survey.rank, progress).similarity

    def room_is_better(margin: float) -> bool:
        return bool(as_room().overlap.max() < margin * best.similarity.overlap.max())

    may_be_room = options.model == "auto" and count <= limits.MAX_DIMENSIONS
    late = late_copy(best.similarity.spectra) if may_be_room else 0
    if late > CLEAR:
        cancels = late_copy(as_room().spectra) < CLEARLY_BETTER * late
        if room_is_better(1 if cancels else CLEARLY_BETTER):
            return separate_room(survey, rate, n_sources, notes, progress)
    in_doubt = may_be_room and plain_verdict(best, "instantaneous") != "good"
    # Strong noise hides a room's delays.
    if in_doubt and n_sources is None and (alone := of_talker_in_noise(x, rate, forced=False)):
        return alone
    if is_full and in_doubt:
        found = _with_count(found, survey, x, rate, "room", progress)
    if in_doubt and found.count_confidence is None and room_is_better(CLEARLY_BETTER):
        filtered = separate_room(survey, rate, n_sources, notes, progress)
        return filtered.doubted(NO_ECHO.format(option("n_sources")))
    return found


def separate_room(
    survey: Survey, rate: float, n_sources: int | None, notes: list[str], progress: Progress
) -> Separator:
    limits.check_room(survey.seconds, n_sources)
    x, failing = without_dropouts(survey.excerpt, rate)
    if len(failing) and (call := _call(survey, x, rate, n_sources, progress)):
        return of_room(call, rate)
    notes += [DROPOUT.format(channel + 1) for channel in survey.live[failing]]
    if (n_sources or 0) > survey.rank:
        return of_crowd(x, survey.rank, rate, n_sources or 0, "room", progress)
    if n_sources in (None, 1) and (alone := of_talker_in_noise(x, rate, n_sources == 1)):
        return alone
    best = fit_room(x, rate, n_sources, survey.rank, progress)
    still = of_room(best, rate)
    if best.has_own_microphones:
        return still
    is_full = n_sources is None and len(best.taps) == survey.rank
    if n_sources is None and sorted(still.kinds) == ["noise", "talker"]:  # and yet not one talker
        still = still.doubted(UNDER_NOISE)
    crowd = _with_count(still, survey, x, rate, "room", progress) if is_full else still
    if crowd is not still:
        # An echo that passed for a talker spoils a crowd, and leaves the filters good.
        is_spoilt = crowd.verdict is not None and crowd.verdict.quality == "poor"
        if not (is_spoilt and best.similarity.likeness < WELL_APART):
            return crowd
        still = still.doubted(STRANGER)
    # Stretches are given as the first channel has them, so that one must hear everybody.
    if (
        (still.verdict and "talker" not in still.kinds)
        or len(best.taps) == 1
        or len(failing)
        or any(still.microphones)
    ):
        return still
    if survey.scan.track.n_samples < BRIEF * rate and are_clean(best.similarity.spectra):
        return still
    return _followed(still, survey.scan, n_sources is None, progress)


def separate_close_talkers(survey: Survey, rate: float, n_sources: int | None) -> Separator | None:
    """Return filters that also remove echo, if each talker has a microphone.

    Echo is removed last here. A prediction from all channels would disturb the little that is
    known of somebody who seldom speaks.
    """
    if survey.seconds < limits.SHORTEST["room"] or (n_sources or 0) > survey.rank:
        return None
    best = fit_room(survey.excerpt, rate, n_sources, survey.rank)
    if not best.has_own_microphones:
        return None
    found = of_room(best, rate)
    assert found.taps is not None
    return replace(found, filters=EachWithoutEcho(found.taps, rate))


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
    meanwhile = judge_taps(muted, rate, whole.taps).energies / whole.similarity.energies
    return whole if meanwhile.min() < SELDOM_AT_ONCE else None


def _followed(still: Separator, scan: Scan, was_counted: bool, progress: Progress) -> Separator:
    assert still.taps is not None
    filters, changes, has_stranger = follow(scan, still.taps, was_counted, progress)
    if has_stranger:
        still = still.doubted(STRANGER)
    if filters is None:
        return still
    taps = filters.longest(scan.sketch.n_cells)
    kind = "talker" if "talker" in still.kinds else "source"
    return replace(
        still,
        filters=filters,
        taps=taps,
        microphones=[0] * len(taps),
        known=still.known._replace(kinds=[kind] * len(taps)),
        overlap=None,
        verdict=None,
        changes=changes,
    )


def _with_count(
    found: Separator, survey: Survey, x: Real, rate: float, model: str, progress: Progress
) -> Separator:
    """Return a crowd if the talkers outnumber the channels, and otherwise what was found."""
    count = count_talkers(x, rate, model == "instantaneous", survey.rank)
    if count.n <= survey.rank:
        return found
    if not count.together:  # in a room somebody may have moved, which is looked into later
        return found.doubted(STRANGER) if model == "instantaneous" else found
    crowd = of_crowd(x, survey.rank, rate, count.n, model, progress)
    return replace(crowd, count_confidence=count.confidence)


def _unheard_channel(best: Candidate, survey: Survey, kinds: list[str]) -> int | None:
    """Return the one of two channels that has the noise and nothing of the other's sound."""
    if sorted(kinds) != ["noise", "talker"] or len(survey.live) > 2:
        return None
    parts = np.abs(best.taps[:, :, 0]) * survey.excerpt.std(axis=1)
    if (parts.min(axis=1) > UNMIXED * parts.max(axis=1)).any():
        return None
    return int(survey.live[parts[best.similarity.steadiness.argmax()].argmax()])
