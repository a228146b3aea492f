"""WPE on spectra that follow its model, where the answer is known."""

import numpy as np
import pytest

from bss.optim import solve
from bss.separation import wpe

DELAY, TAPS = 2, 3


def gaussian(rng, *shape):
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)).astype(np.complex64)


def echoing(seed, n_frames=600):
    """Return sound whose level changes, and the same with an autoregressive echo."""
    rng = np.random.default_rng(seed)
    early = gaussian(rng, 2, 8, n_frames) * np.exp(rng.standard_normal(n_frames), dtype="f4")
    G, X = 0.12 * gaussian(rng, TAPS, 8, 2, 2), early.copy()
    for t in range(DELAY, n_frames):
        for lag in range(min(TAPS, t - DELAY + 1)):
            X[:, :, t] += np.einsum("fij,jf->if", G[lag], X[:, :, t - DELAY - lag])
    return early, X


def error(X, early, **settings):
    found = solve(wpe.iterates(X, DELAY, [TAPS] * 3, **settings), tol=0, max_iter=3).point
    return np.var(found - early) / np.var(early)


@pytest.mark.parametrize("seed", range(3))
def test_the_echo_goes_and_weights_beat_plain_least_squares(seed):
    early, X = echoing(seed)
    assert np.var(X - early) > 0.1 * np.var(early)
    assert error(X, early) < 0.003
    assert error(X, early) < error(X, early, exponent=0) / 2


def test_frames_that_were_cut_out_do_not_spoil_the_fit():
    early, X = echoing(0)
    kept = np.arange(X.shape[2]) % 100 < 90
    found = solve(wpe.iterates(X * kept, DELAY, [TAPS] * 3), tol=0, max_iter=3).point
    settled = kept & (np.arange(len(kept)) % 100 >= DELAY + TAPS)
    assert np.var((found - early)[:, :, settled]) < 0.005 * np.var(early)


def test_the_regression_agrees_with_least_squares():
    rng = np.random.default_rng(0)
    x, past, weights = gaussian(rng, 2, 50), gaussian(rng, 6, 50), rng.random(50, "f4") + 0.1
    G = np.linalg.lstsq((past * weights**0.5).T, (x * weights**0.5).T)[0]
    np.testing.assert_allclose(wpe.unpredicted(x, past.copy(), weights), x - G.T @ past, atol=1e-3)
