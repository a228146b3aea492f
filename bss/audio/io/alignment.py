"""Which files were recorded together, and how their clocks run against each other.

Pairs that share sound are joined into groups, the clearest first. A pair is tested alike whichever
of the two was named first, so the groups do not depend on the order of the files.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bss.arrays import Real
from bss.audio.io import matching, sync
from bss.audio.io.inputs import Decoded
from bss.audio.io.sync import Clock
from bss.audio.io.tracks import Scratch, Track
from bss.errors import InputError, worded

Group = dict[Decoded, Clock]  # files, each with its clock against one that they have in common


class _Channel(Track):
    def __init__(self, track: Track, channel: int) -> None:
        self._track, self._channel = track, channel
        self.n_channels, self.n_samples = 1, track.n_samples

    def _within(self, start: int, stop: int) -> Real:
        return self._track.read(start, stop)[[self._channel]]


class _Guide:
    """What a file is aligned by: its loudest channel."""

    def __init__(self, file: Decoded, scratch: Scratch) -> None:
        self.file, self._loudest = file, 0
        if file.track.n_channels > 1:
            self._loudest = int(np.argmax(sum(block.var(axis=1) for block in file.track.blocks())))
        self.sketch = matching.Sketch(self.channel(file.rate), file.rate, scratch)

    def channel(self, rate: int) -> Track:
        return _Channel(self.file.at(rate), self._loudest)


class _Pair(NamedTuple):
    first: _Guide
    other: _Guide

    @property
    def rate(self) -> int:
        return min(guide.file.rate for guide in self)

    def channels(self) -> tuple[Track, Track]:
        return self.first.channel(self.rate), self.other.channel(self.rate)


def align(files: Sequence[Decoded]) -> Group:
    """Return the largest group of files that share sound, and any silent ones, in their order."""
    sounding = [file for file in files if not file.is_silent]
    if len(sounding) < 2:
        return dict.fromkeys(files, Clock(0, 0))
    with Scratch() as sketches:  # of their own, so that the fit gets their memory
        guides = [_Guide(file, sketches) for file in sounding]
        groups = [group for group in _groups(guides) if len(group) > 1]
    if not groups:
        raise _nothing_shared(sounding)
    largest = max(groups, key=lambda group: (len(group), sum(file.seconds for file in group)))
    return {
        file: largest.get(file, Clock(0, 0)) for file in files if file in largest or file.is_silent
    }


def _groups(guides: Sequence[_Guide]) -> list[Group]:
    """Return each file's group. Files that are joined through others are never compared."""
    group_of = {guide.file: {guide.file: Clock(0, 0)} for guide in guides}

    def apart(pair: _Pair) -> bool:
        return pair.other.file not in group_of[pair.first.file]

    def join(pair: _Pair, clock: Clock) -> None:
        ours, theirs = (group_of[guide.file] for guide in pair)
        across = ours[pair.first.file].then(clock).then(theirs[pair.other.file].inverse())
        for file, its_clock in theirs.items():
            ours[file], group_of[file] = across.then(its_clock), ours

    pairs = [
        _Pair(*sorted(two, key=lambda guide: (-guide.file.seconds, guide.file.track.peak)))
        for two in combinations(guides, 2)
    ]
    faint = []
    for pair in filter(apart, pairs):
        match = matching.find_offset(pair.first.sketch, pair.other.sketch)
        if match and match.strength > matching.CERTAIN:
            join(pair, sync.find_clock(*pair.channels(), pair.rate, match))
        elif match:
            faint.append((pair, match))
    for pair, match in sorted(faint, key=lambda found: -found[1].strength):
        if apart(pair):
            join(pair, sync.find_clock(*pair.channels(), pair.rate, match))
    for pair in filter(apart, pairs):
        if sync.already_in_step(*pair.channels(), pair.rate):
            join(pair, Clock(0, 0))
    return list(group_of.values())


def _nothing_shared(files: Sequence[Decoded]) -> InputError:
    names = f"{', '.join(str(file.path) for file in files[:-1])} and {files[-1].path}"
    singly = ""
    if any(file.track.n_channels > 1 for file in files):
        how = worded(command="add --each", python="give it alone")
        singly = f" To separate the channels within a file, {how}."
    return InputError(
        f"{names} share no sound, so they need no separating: each already holds its own sound."
        f"{singly} If they were recorded together but started over {matching.MAX_OFFSET // 60} "
        "minutes apart, trim them. If they are known to start together, "
        f"{worded(command='--no-align', python='align=False')} takes them as they are. To make a "
        f"mixture of them, use {worded(command='bss mix', python='bss.audio.mix')}."
    )
