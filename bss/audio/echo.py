"""Late echo: taking it out of a recording, and telling whether there is much of it."""

from collections.abc import Callable, Iterator

import numpy as np

from bss.arrays import Real, Spectra
from bss.audio import voicing
from bss.audio.framing import Framing
from bss.audio.io.tracks import Track
from bss.audio.stretches import cross_faded
from bss.optim import solve
from bss.separation import wpe
from bss.signal import TINY

WINDOW = 0.064  # seconds
DELAY = 4  # frames: a whole window, which keeps about the first 50 ms of a room's response
STRETCH, FADE, SETTLING = 30, 0.25, 0.75  # seconds
STRETCH_SAMPLES = 2**23  # over all channels, which bounds the memory
BATCH = 32  # bins

# These were set by trial, on scenes like those of benchmarks/echo.py.
STEPS, TOL = 3, 1e-3
MOST_TAPS, MOST_UNKNOWNS = 32, 96
FRAMES_PER_UNKNOWN = 4
MOST_REGRESSORS = 6
PROBE_BINS, PROBE_TAPS = slice(20, 156, 4), 6  # some bins from 375 to 2500 Hz, and 200 ms
NEAR, FAR = 2, 25  # half windows back: just past the early sound, and past any room's echo
LIVE = 0.05  # of the power; a room where late echo is about 10 dB below the early sound


def dereverberated(track: Track, rate: float, progress: Callable[[float], None]) -> Iterator[Real]:
    """Yield a centred track's channels without their late echo, in blocks that cover it."""
    longest = min(round(STRETCH * rate), STRETCH_SAMPLES // track.n_channels)
    fade, done = min(round(FADE * rate), longest // 8), 0
    for block in cross_faded(
        track, lambda x: _dereverberate(x, rate), longest, fade, round(SETTLING * rate)
    ):
        done += block.shape[1]
        progress(done / track.n_samples)
        yield block


def is_live(x: Real, rate: float) -> bool:
    """Whether an excerpt, channels x samples, has enough late echo to be worth removing."""
    return _echo_share(x, rate) > LIVE


def _echo_share(x: Real, rate: float) -> float:
    """Return how much more of the power the recent past predicts than the distant past does.

    The distant past predicts only hum and what fits by chance, which the recent past does too.
    """
    pair = x[np.unique([0, len(x) // 2])]
    X = voicing.voice_spectra(voicing.narrowband(pair, rate), voicing.SIZE // 2)[:, PROBE_BINS]
    near, far = (
        solve(wpe.iterates(X, delay, PROBE_TAPS), tol=TOL, max_iter=1).point
        for delay in (NEAR, FAR)
    )
    near, far, whole = (np.vecdot(E, E).real.sum(axis=0) for E in (near, far, X))
    return float(np.median((far - near) / (whole + TINY)))


def _dereverberate(x: Real, rate: float) -> Real:
    scales = x.std(axis=1, keepdims=True) + np.float32(TINY)
    framing = Framing(WINDOW, rate, rate)
    X = framing.forward(x / scales)
    n_regressors = min(len(X), MOST_REGRESSORS)
    unknowns = min(MOST_UNKNOWNS, X.shape[2] // FRAMES_PER_UNKNOWN)
    taps = int(np.clip(unknowns // n_regressors, 1, MOST_TAPS))
    for start in range(0, X.shape[1], BATCH):
        some = np.ascontiguousarray(X[:, start : start + BATCH])
        steps = wpe.iterates(some, DELAY, taps, _principal(some, n_regressors))
        X[:, start : start + BATCH] = some - solve(steps, tol=TOL, max_iter=STEPS).point
    return x - scales * framing.inverse(X, x.shape[1])


def _principal(X: Spectra, count: int) -> Spectra:
    """Return each bin's strongest components."""
    if count == len(X):
        return X
    by_bin = X.swapaxes(0, 1)
    axes = np.linalg.eigh(by_bin @ by_bin.conj().mT).eigenvectors[:, :, -count:]
    return (axes.conj().mT @ by_bin).swapaxes(0, 1)
