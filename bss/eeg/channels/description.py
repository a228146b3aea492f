"""A recording's channels, from its header, their names and the user's options."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import mne
import numpy as np
from mne.channels import DigMontage

from bss.arrays import Mask, Real
from bss.eeg.channels.names import listed, picked_by, tidy, type_of
from bss.eeg.channels.positions import (
    Montage,
    aligned,
    from_montage,
    look_up,
    most_are_placed,
    standard_positions,
)
from bss.errors import InputError, option, worded


@dataclass(frozen=True, eq=False)
class Channels:
    """A recording's channels, in its order and under its own names."""

    names: list[str]
    aliases: list[str]  # the user's names for them, or the same again
    types: list[str]
    positions: Real  # channels x 3, in MNE's head frame; NaN where unknown
    realigned: bool = False  # the recording's positions were turned, as they faced the wrong way

    def of_type(self, *types: str) -> list[int]:
        return [k for k, kind in enumerate(self.types) if kind in types]

    def select(self, picks: Sequence[int]) -> "Channels":
        return Channels(
            [self.names[k] for k in picks],
            [self.aliases[k] for k in picks],
            [self.types[k] for k in picks],
            self.positions[list(picks)],
            self.realigned,
        )

    @cached_property
    def labels(self) -> list[str]:
        """The usual spellings: "Fp1" for "EEG FP1-Ref"."""
        return [tidy(alias) for alias in self.aliases]

    @property
    def placed(self) -> Mask:
        return np.isfinite(self.positions.sum(axis=1))

    def montage(self) -> DigMontage | None:
        by_name = {self.names[k]: self.positions[k] for k in np.flatnonzero(self.placed)}
        return mne.channels.make_dig_montage(by_name, coord_frame="head") if by_name else None


def describe(
    info: mne.Info, channels: Sequence[str] | None = None, montage: Montage = None
) -> Channels:
    """Work out types and positions. `channels` picks the EEG channels, or names them in order."""
    names = list(info["ch_names"])
    types = _types(names, info.get_channel_types())
    aliases = names
    if channels is not None:
        aliases, types = _as_given(names, types, channels)
    eeg = np.array([kind == "eeg" for kind in types])
    positions = np.array([channel["loc"][:3] for channel in info["chs"]], dtype=float)
    positions[~eeg | ~positions.any(axis=1)] = np.nan
    if montage is not None:
        positions = from_montage(montage, aliases, eeg)
    elif not most_are_placed(positions, eeg):
        return Channels(names, aliases, types, look_up(standard_positions(), aliases, eeg))
    turned = aligned(positions, look_up(standard_positions(), aliases, eeg))
    if turned is None:
        return Channels(names, aliases, types, positions)
    return Channels(names, aliases, types, turned, realigned=True)


def _types(names: list[str], stated: list[str]) -> list[str]:
    """Correct the stated types by the names, since many formats call every channel EEG."""
    types = []
    for name, kind in zip(names, stated, strict=True):
        named = type_of(name)
        overruled = kind == "eeg" or (kind == "misc" and named in ("eog", "ecg"))
        types.append(named if overruled else kind)
    if "eeg" in types:
        return types
    # EXG1 and so on are spare inputs only beside a cap.
    return [
        "eeg" if re.match(r"exg ?\d", name, re.I) else kind
        for name, kind in zip(names, types, strict=True)
    ]


def _as_given(
    names: list[str], types: list[str], given: Sequence[str]
) -> tuple[list[str], list[str]]:
    if isinstance(given, str) or len(set(given)) < len(given) or not all(given):
        example = worded(command="Fp1,Fp2,C3,C4", python="['Fp1', 'Fp2', 'C3', 'C4']")
        raise InputError(f"{option('channels')} must list different names, such as {example}.")
    if picked := picked_by(given, names):
        others = ["misc" if kind == "eeg" else kind for kind in types]
        return names, ["eeg" if k in picked else kind for k, kind in enumerate(others)]
    eeg = [k for k, kind in enumerate(types) if kind == "eeg"]
    if len(given) not in (len(eeg), len(names)):
        raise InputError(
            f"{option('channels')} has {len(given)} names, but there are {len(eeg)} EEG channels "
            f"({listed([names[k] for k in eeg])}). Give a name for each, in order, or list the "
            "recording's own names for those that are EEG."
        )
    aliases, types = list(names), list(types)
    for k, alias in zip(eeg if len(given) == len(eeg) else range(len(names)), given, strict=True):
        aliases[k], types[k] = alias, type_of(alias)
    return aliases, types
