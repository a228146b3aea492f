"""Who speaks when, from the separated tracks.

What leaks into a track lies at the same times and frequencies as its source, which is louder in
its own track. So a track is credited only with the parts of the spectrogram that it dominates.
"""

import numpy as np

from bss.arrays import Mask, Real
from bss.audio.io.tracks import BLOCK, Track
from bss.audio.spectra import SILENT
from bss.signal import TINY
from bss.signal.stft import hann, window_size

Span = tuple[float, float]  # a start and a stop, in seconds

STEP, WINDOW = 0.05, 0.032  # seconds; a syllable lasts several steps
BAND = 150, 5000  # hertz: speech, without hum and rumble

# The rest are empirical, set by trial on separations of simulated conversations.
DOMINANT = 4  # times the power of any other track
OWN_SHARE = 0.3  # of a frame's power, that lies where the track dominates
FLOOR_PERCENTILE = 5  # of a track's frames; speech pauses more often than that
TOP_FRAMES = 10  # reach a track's top level, so that no click sets it
ABOVE_FLOOR, BELOW_TOP = 4, 1e-3  # power ratios: 6 and -30 dB
LONGEST_PAUSE, SHORTEST_SOUND = 0.6, 0.2  # seconds


def find_activity(tracks: Track, rate: float) -> list[list[Span]]:
    """Return the times at which each track has sound of its own, apart from steady noise.

    Parameters
    ----------
    tracks : bss.audio.io.tracks.Track
        A channel for each source. It is read once, in blocks.
    rate : float
        In hertz.

    Returns
    -------
    list of lists of (start, stop)
        In seconds, for each track. Brief pauses are bridged.
    """
    step = round(STEP * rate)
    blocks = tracks.blocks(BLOCK // step * step)
    total, own = np.concatenate([_powers(block, step, rate) for block in blocks], axis=2)
    return [_spans(_is_active(*powers), step / rate) for powers in zip(total, own, strict=True)]


def _powers(block: Real, step: int, rate: float) -> Real:
    """Return all of each track's power and the part that it dominates: 2 x tracks x frames."""
    size, n_frames = min(window_size(WINDOW, rate), step), block.shape[1] // step
    frames = block[:, : n_frames * step].reshape(len(block), n_frames, step)[:, :, :size]
    low, high = (round(hertz * size / rate) for hertz in BAND)
    magnitudes = np.abs(np.fft.rfft(frames * hann(size), norm="ortho")[:, :, low:high])
    peak = float(magnitudes.max(initial=TINY))
    power = (magnitudes / peak) ** 2  # scaled, so as to stay within float32's range
    is_rival = DOMINANT * power >= power.max(axis=0)
    dominates = is_rival & (is_rival.sum(axis=0) == 1)
    return peak**2 * np.array([power.sum(axis=2), (power * dominates).sum(axis=2)], np.float64)


def _is_active(total: Real, own: Real) -> Mask:
    sounding = total[total > SILENT * total.max()]  # a file's padding is not its noise floor
    if not len(sounding):
        return np.zeros(len(total), bool)
    floor, top = np.percentile(sounding, FLOOR_PERCENTILE), np.sort(own)[-TOP_FRAMES:][0]
    return (own > OWN_SHARE * total) & (own > max(ABOVE_FLOOR * floor, BELOW_TOP * top))


def _spans(is_active: Mask, step: float) -> list[Span]:
    """Join active frames across pauses, and drop what has too few of them to be a word."""
    frames = np.flatnonzero(is_active)
    runs = np.split(frames, np.flatnonzero(np.diff(frames) * step > LONGEST_PAUSE) + 1)
    return [
        (round(float(run[0] * step), 2), round(float((run[-1] + 1) * step), 2))
        for run in runs
        if len(run) >= round(SHORTEST_SOUND / step)
    ]
