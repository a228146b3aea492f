"""Mixtures without delay or echo, as a mixing desk makes them."""

import numpy as np

from bss.arrays import Array
from bss.audio.diagnosis import Candidate, home_channels, judge, real_sources
from bss.audio.spectra import short_spectra
from bss.separation.joint_diagonalisation import joint_diagonalise

PATCH = 4  # bins of one frame that share a variance
BUDGET = 2e6  # numbers in all the patches' covariances
NEGLIGIBLE = 1e-2  # a principal component this far below the wanted ones, in power, is noise


def fit_instantaneous(
    x: Array, rate: float, n_sources: int | None, rank: int, method: str | None
) -> Candidate:
    """Return filters of one tap for the loudest sources in x. None asks for all but noise."""
    found = judge(x, rate, *_unmix(x, rate, n_sources or rank, rank, method))
    if n_sources or len(real := real_sources(found.alike, "instantaneous")) == rank:
        return found
    return judge(x, rate, found.taps[real], [found.homes[k] for k in real])


def _unmix(
    x: Array, rate: float, n_sources: int, rank: int, method: str | None
) -> tuple[Array, list[int]]:
    x = x.astype(np.float64)
    covariance = x @ x.T
    variances, axes = (part[..., ::-1] for part in np.linalg.eigh(covariance))
    size = min(rank, np.count_nonzero(variances >= NEGLIGIBLE * variances[n_sources - 1]))
    whitening = (axes[:, :size] / np.sqrt(variances[:size] / x.shape[1])).T
    white = whitening @ x
    if size == 1:
        W: Array = np.ones((1, 1))
    elif method is None:
        W = _by_sparsity(white.astype(np.float32), rate)
    else:
        from bss.estimators.methods import estimator_for  # scikit-learn is slow to import

        W = estimator_for(method).fit(white.T).components_
    mixing = np.linalg.pinv(W @ whitening)
    levels = mixing**2 * (W**2).sum(axis=1)
    loudest = np.argsort(-levels.sum(axis=0))[:n_sources]
    homes = home_channels(levels[:, loudest])
    return (mixing[homes, loudest, None] * (W @ whitening)[loudest])[:, :, None], homes


def _by_sparsity(white: Array, rate: float) -> Array:
    """In most patches of the spectrogram some source is nearly absent, which pins it down."""
    X, size = short_spectra(white, rate, rate / 2), len(white)
    X = X[:, : X.shape[1] // PATCH * PATCH]
    stride = int(X[0].size / PATCH * size**2 / BUDGET) + 1
    frames = np.ascontiguousarray(X[:, :, ::stride].swapaxes(1, 2), dtype=np.complex128)
    patches = frames.view(np.float64).reshape(size, -1, 2 * PATCH).swapaxes(0, 1)
    covariances = patches @ patches.swapaxes(1, 2)
    powers = np.einsum("kii->k", covariances)
    sounding = covariances[powers > 1e-13 * powers.mean()]
    return joint_diagonalise(sounding, floor=_noise_floor, tol=1e-5, max_iter=100).point


def _noise_floor(variances: Array) -> Array:
    """The faintest tenth of the patches show the noise. Trust only what is well above it."""
    return 100 * np.quantile(variances, 0.1, axis=1)
