"""Mixtures without delay or echo, as a mixing desk makes them."""

import numpy as np

from bss.arrays import Array
from bss.audio.diagnosis import Candidate, featureless, home_channels, judge, real_sources
from bss.audio.spectra import short_spectra
from bss.separation.joint_diagonalisation import joint_diagonalise
from bss.separation.settings import Settings

BY_SPARSITY = "joint-diagonalisation"
PATCH = 4  # bins of one frame that share a variance
NOISE_BANDS = 120  # up to 7.5 kHz; a resampled or compressed file may be empty above
BUDGET = 2e6  # numbers in all the patches' covariances
LEAST_VARIANCE = 1e-7  # a periodic sound's rounding errors gather in a few patches, like a source
NEGLIGIBLE = 1e-2  # a principal component this far below the wanted ones, in power, is noise


def fit_instantaneous(
    x: Array, rate: float, n_sources: int | None, rank: int, method: str | None
) -> tuple[Candidate, str]:
    """Return filters of one tap for the sources in x, and the method that found them."""
    variances, axes = (part[..., ::-1] for part in np.linalg.eigh(np.cov(x)))
    least = (
        NEGLIGIBLE * variances[(n_sources or _above_sensor_noise(x, variances[:rank], axes)) - 1]
    )
    sizes = np.sqrt(variances[:rank][variances[:rank] >= least])
    whitening = (axes[:, : len(sizes)] / sizes).T
    white = whitening @ x

    def candidate(W: Array) -> Candidate:
        return _loudest(x, rate, W, whitening, n_sources)

    if len(white) == 1:
        return candidate(np.ones((1, 1))), method or BY_SPARSITY
    if method:
        from bss.estimators.methods import estimator_for  # scikit-learn is slow to import

        return candidate(estimator_for(method).fit(white.T).components_), method
    found = candidate(_by_sparsity(white.astype(np.float32), rate, sizes))
    if featureless(found.alike):  # steady noises may still differ in their waveforms' histograms
        from bss.separation.ica import ica

        by_waveform = ica(white.T, Settings())
        sir, gaussian = np.asarray(by_waveform.sir), np.asarray(by_waveform.gaussian)
        if gaussian.sum() < 2 and sir.min() > 20:
            return candidate(by_waveform.unmixing)._replace(proven=True), Settings.method
    return found, BY_SPARSITY


def _above_sensor_noise(x: Array, variances: Array, axes: Array) -> int:
    """Count the principal components above a floor of several that are alike and Gaussian."""
    count = np.count_nonzero(variances > 2 * variances[-1])
    if not 2 <= count <= len(variances) - 2:
        return len(variances)
    floor = axes[:, count : len(variances)].T @ x
    floor -= floor.mean(axis=1, keepdims=True)
    kurtosis = (floor**4).mean(axis=1) / floor.var(axis=1) ** 2
    return int(count if (np.abs(kurtosis - 3) < 0.3).all() else len(variances))


def _loudest(x: Array, rate: float, W: Array, whitening: Array, count: int | None) -> Candidate:
    """Give outputs their natural level, and keep `count` of them; if None, all but mere noise."""
    unmixing = W @ whitening
    mixing = np.linalg.pinv(unmixing)
    levels = mixing**2 * (W**2).sum(axis=1)
    loudest = np.argsort(-levels.sum(axis=0))[:count]
    homes = home_channels(levels[:, loudest])
    found = judge(x, rate, (mixing[homes, loudest, None] * unmixing[loudest])[:, :, None], homes)
    if count or len(real := real_sources(found.alike, "instantaneous")) == len(W):
        return found
    return judge(x, rate, found.taps[real], [homes[k] for k in real])


def _by_sparsity(white: Array, rate: float, sizes: Array) -> Array:
    """In most patches of the spectrogram some source is nearly absent, which pins it down.

    The channels' own noise would bias that, so its covariance is taken off every patch. `sizes`
    are what the whitening divided the principal components by.
    """
    patches = _patch_covariances(white, rate)
    powers = np.einsum("tbii->tb", patches)
    sounding = powers > 1e-13 * powers.mean()
    noise, C = patches[_faintest(powers, sounding)].mean(axis=0), patches[sounding]
    # A source that is itself steady must not vanish with the noise.
    power = powers[sounding].mean() / len(white)
    noise *= min(1, 0.95 * power / np.linalg.norm(noise, 2))
    W = _diagonalise(C - noise, None, margin=100)

    # Faint patches also hold the sources' own backgrounds, which are the best evidence there is.
    # So the second time, only noise that clearly links two outputs is taken off, and none that is
    # a steady source: most of its output, and far above the channels' least noise.
    linked, mixing = W @ noise @ W.T, np.linalg.inv(W)
    own = linked.diagonal().copy()
    least = np.linalg.eigvalsh(noise * np.outer(sizes, sizes))[0] * ((W / sizes) ** 2).sum(axis=1)
    steady = (own > 0.1 * power * (W**2).sum(axis=1)) & (own > 10 * least)
    linked[(linked**2 < 0.05**2 * np.outer(own, own)) | steady | steady[:, None]] = 0
    np.fill_diagonal(linked, 0)
    return _diagonalise(C - mixing @ linked @ mixing.T, W, margin=10)


def _patch_covariances(white: Array, rate: float) -> Array:
    """Return frames x bands x d x d."""
    X, size = short_spectra(white, rate, rate / 2), len(white)
    X = X[:, : X.shape[1] // PATCH * PATCH]
    stride = int(X[0].size / PATCH * size**2 / BUDGET) + 1
    frames = np.ascontiguousarray(X[:, :, ::stride].swapaxes(1, 2), dtype=np.complex128)
    parts = np.moveaxis(frames.view(np.float64).reshape(*frames.shape[:2], -1, 2 * PATCH), 0, 2)
    return parts @ parts.swapaxes(2, 3)


def _faintest(powers: Array, sounding: Array) -> Array:
    """Flag patches by their neighbours' power: their own would favour low draws of the noise."""
    around = np.sum([np.roll(powers, shift, axis) for shift in (-2, 2) for axis in (0, 1)], axis=0)
    eligible = sounding & (np.arange(powers.shape[1]) < NOISE_BANDS)
    return eligible & (around <= np.quantile(around[eligible], 0.05))


def _diagonalise(C: Array, start: Array | None, margin: float) -> Array:
    """Trust only variances that are `margin` times those of the faintest tenth of the patches."""

    def floor(variances: Array) -> Array:
        faint = np.quantile(variances, 0.1, axis=1)
        # Where noise is strong, chance in the patches biases the fit unless the margin is wider.
        return np.maximum(faint * (margin + np.minimum(1e4 * faint, 30)), margin * LEAST_VARIANCE)

    return joint_diagonalise(C, start=start, floor=floor, tol=1e-5, max_iter=100).point
