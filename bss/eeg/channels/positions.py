"""Where the electrodes are, from a montage or from their names, in MNE's head frame."""

import re
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import mne
import numpy as np
from mne.channels import DigMontage

from bss.arrays import Mask, Real
from bss.eeg.channels.names import key, listed, standard_montage
from bss.errors import InputError, option

Montage: TypeAlias = str | PathLike[str] | DigMontage | None
MISALIGNED_DEGREES = 30  # montages of one cap differ by up to 15, and swapped axes by 45 or more
FEWEST_TO_ALIGN = 4  # any three electrodes lie in a plane, which leaves a reflection open


@cache
def standard_positions() -> dict[str, Real]:
    """Return the positions of the 10-05 system in the head frame, by `key`."""
    return _in_head_frame(standard_montage())


def from_montage(montage: Montage, names: list[str], eeg: Mask) -> Real:
    positions = look_up(_in_head_frame(_read_montage(montage)), names, eeg)
    if eeg.any() and np.isnan(positions).all():
        unplaced = listed(np.array(names)[eeg].tolist())
        raise InputError(
            f"The montage places too few of the EEG channels ({unplaced}). "
            f"Choose another, or give the channels its names with {option('channels')}."
        )
    return positions


def look_up(by_name: dict[str, Real], names: list[str], eeg: Mask) -> Real:
    positions = np.array([by_name.get(key(name), np.full(3, np.nan)) for name in names])
    positions[~eeg] = np.nan
    # A few matches are chance: BioSemi's A1 and A2 are not the ear lobes.
    if not most_are_placed(positions, eeg):
        positions[:] = np.nan
    return positions


def most_are_placed(positions: Real, eeg: Mask) -> bool:
    return bool(2 * np.isfinite(positions[:, 0]).sum() > eeg.sum())


def aligned(positions: Real, expected: Real) -> Real | None:
    """Turn positions to where the channels' names put them. Return None if they are there.

    Programs disagree on which axis points to the nose, and files often state it wrongly.
    """
    both = np.isfinite((positions + expected).sum(axis=1))
    if both.sum() < FEWEST_TO_ALIGN:
        return None
    stated_centre, named_centre = positions[both].mean(axis=0), expected[both].mean(axis=0)
    stated, named = positions[both] - stated_centre, expected[both] - named_centre
    stated_size, named_size = np.linalg.norm(stated), np.linalg.norm(named)
    needed = np.cos(np.radians(MISALIGNED_DEGREES)) * stated_size * named_size
    left, singular_values, right = np.linalg.svd(stated.T @ named)  # orthogonal Procrustes
    agreement_now, agreement_if_turned = np.sum(stated * named), singular_values.sum()
    if not agreement_now < needed < agreement_if_turned:
        return None
    return (positions - stated_centre) @ left @ right * named_size / stated_size + named_centre


def _read_montage(montage: Montage) -> DigMontage:
    if isinstance(montage, DigMontage):
        return montage
    known = mne.channels.get_builtin_montages()
    name = re.sub("^standard_", "colin27_", str(montage))  # MNE's former names
    if name in known:
        return mne.channels.make_standard_montage(name)
    if not Path(str(montage)).is_file():
        raise InputError(f"The montage {montage} is neither a file nor one of {', '.join(known)}.")
    try:
        return mne.channels.read_custom_montage(montage)
    except (ValueError, RuntimeError, LookupError, TypeError) as error:
        raise InputError(f"Cannot read the montage {montage}: {error}") from None


def _in_head_frame(montage: DigMontage) -> dict[str, Real]:
    """Return a montage's positions in the head frame, by `key`."""
    info = mne.create_info(montage.ch_names, 1.0, "eeg").set_montage(montage, verbose="error")
    return {key(channel["ch_name"]): channel["loc"][:3] for channel in info["chs"]}
