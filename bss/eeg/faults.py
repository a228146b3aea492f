"""Channels and stretches that would mislead the fit. Blinks are neither."""

import mne
import numpy as np
from scipy import ndimage

from bss.arrays import Array
from bss.eeg.channels import Channels
from bss.eeg.events import blinks_in_channels
from bss.eeg.excerpt import Excerpt
from bss.eeg.recording import Recording
from bss.eeg.signals import spread, standardised

FLAT, NOISY, WILD = 1e-3, 5, 30  # in multiples of the typical channel's spread
WINDOW_SECONDS = 0.5
ALL_LOUD, ONE_LOUD = 4, 100  # in multiples of a window's usual size
MOST_LEFT_OUT = 0.3


def bad_channels(X: Array) -> dict[int, str]:
    """Return the rows that are flat, or loud throughout and unlike any other, with the reason."""
    sizes = spread(X)
    if not sizes.any():
        return dict.fromkeys(range(len(X)), "flat")
    ratios = sizes / np.median(sizes[sizes > FLAT * np.quantile(sizes, 0.75)])
    # Clipping keeps a shared glitch from making a broken channel look like its neighbours.
    Z = standardised(np.clip(X[:, :: 1 + X.shape[1] // 20_000].T, -4 * sizes, 4 * sizes).T)
    likeness = np.abs(Z @ Z.T / Z.shape[1] - np.eye(len(Z))).max(axis=1)
    noisy = (ratios > WILD) | (ratios > NOISY) & (likeness < 0.5)
    flat = dict.fromkeys(np.flatnonzero(ratios < FLAT).tolist(), "flat")
    return flat | dict.fromkeys(np.flatnonzero(noisy).tolist(), "noisy")


def bad_stretches(X: Array, rate: float, channels: Channels) -> Array:
    """Flag the samples at which everything shook, or one channel went wild."""
    length = round(WINDOW_SECONDS * rate)
    starts = np.arange(0, X.shape[1] - length + 1, length)
    lengths = np.diff(starts, append=X.shape[1])
    sizes = np.sqrt([np.add.reduceat(x * x, starts) / lengths for x in X])
    sizes /= np.maximum(np.median(sizes, axis=1, keepdims=True), np.finfo(X.dtype).tiny)
    shaking = np.quantile(sizes, 0.25, axis=0) / ALL_LOUD
    blinks = np.minimum(blinks_in_channels(X, rate, channels) // length, len(starts) - 1)
    shaking[ndimage.binary_dilation(np.bincount(blinks, minlength=len(starts)))] = 0
    badness = np.maximum(shaking, sizes.max(axis=0) / ONE_LOUD)
    loud = badness > max(1, np.quantile(badness, 1 - MOST_LEFT_OUT))
    return np.repeat(ndimage.binary_dilation(loud), lengths)


def silent(data: Array, excerpt: Excerpt, picks: list[int]) -> Array:
    """Flag the excerpt's samples at which no channel has moved for a while: padding, or a pause."""
    moved = np.zeros((len(excerpt.pieces), excerpt.piece_length), dtype=bool)
    for channel in picks:
        x = excerpt.unfiltered(data, channel)[:, :: excerpt.step]
        moved[:, 1:] |= x[:, 1:] != x[:, :-1]
    length = round(0.2 * excerpt.rate)
    return ndimage.maximum_filter1d(~ndimage.maximum_filter1d(moved, length), length).ravel()


def annotated_bad(recording: Recording, excerpt: Excerpt) -> Array:
    """Flag the excerpt's samples that lie under an annotation whose name starts with "bad".

    Blinks that were marked as bad stay: the fit has to see them.
    """
    times = excerpt.indices / excerpt.full_rate
    flags = np.zeros(len(times), dtype=bool)
    if isinstance(recording, mne.io.BaseRaw):
        notes = recording.annotations
        spans = zip(notes.onset - recording.first_time, notes.duration, strict=True)
        for (onset, duration), text in zip(spans, notes.description, strict=True):
            if text.lower().startswith("bad") and "blink" not in text.lower():
                flags[slice(*np.searchsorted(times, [onset, onset + duration]))] = True
    return flags
