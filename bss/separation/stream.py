"""Separation of a stream, block by block.

Each block moves W along a geodesic, by the block's natural gradient, scaled by the curvature and by
the block's share of all the samples remembered. That is recursive maximum likelihood, which comes
close to a batch fit, but only from a start near the answer. So the first samples are also kept, and
fitted as a batch each time they have doubled, until that fit is good.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dtrtri

from bss.arrays import Array
from bss.errors import InputError
from bss.manifolds import GeneralLinear
from bss.metrics import assign
from bss.samples import Rows, moments
from bss.samples.store import Stretch, check_finite
from bss.separation import diagnostics, grid
from bss.separation.densities import Density
from bss.separation.fitted_density import LEAST_BLUR, density_of
from bss.separation.ica import ica
from bss.separation.natural_gradient import solve_pairs
from bss.separation.result import Unmixing
from bss.separation.settings import Settings

HASTE = 1.5  # too small a gain forgets an error very slowly; too large a one costs little
MOST_GAIN = 30.0  # of one output over another, since the last batch fit
GOOD_SIR = 12.0
GLITCH = 12.0  # standard deviations, in two sources at once
LARGEST_VALUE = 1e100


@dataclass(frozen=True, eq=False)
class Tracker:
    """Sources y = W (x - mean) of unit variance, and the running statistics that steer W."""

    count: float  # of samples remembered
    mean: Array
    W: Array
    covariance: Array  # of the sources
    mixing: Array
    shares: Array | None  # a histogram of each source; None while W only whitens
    sir: Array | None
    density: Density | None = None
    curvature: Array | None = None
    density_age: float = 0  # in samples
    residual: float = np.nan
    gains: Array | float = 1.0  # by which each output has been scaled, to keep its variance

    @property
    def whitening(self) -> Array:
        decorrelate, _ = dtrtri(np.linalg.cholesky(self.covariance), lower=True)
        return decorrelate @ self.W

    def misses_part_of(self, X: Array, settings: Settings) -> bool:
        """Whether most of a block lies outside the sources' subspace, with room for one more."""
        if len(self.W) >= min(X.shape[1], settings.n_components or X.shape[1]):
            return False
        centred = X - self.mean
        rest = np.abs(centred - centred @ self.W.T @ self.mixing.T)
        limit = 0.05 * np.linalg.norm(self.mixing, axis=1) + 1e-6 * np.abs(self.mean)
        return bool((rest > limit).any(axis=1).mean() > 0.5)

    def after(self, X: Array, forgetting: float, settings: Settings) -> "Tracker":
        """Return the state after a block, which is taken in pieces small beside the memory."""
        state, start = self, 0
        while start < len(X) and state.shares is not None:
            stop = start + max(1, int(state.count / 8))
            if state.density is None or state.density_age > state.count / 4:
                state = state._with_new_density(settings)
            state, start = state._step(X[start:stop], forgetting), stop
        return state

    def _step(self, X: Array, forgetting: float) -> "Tracker":
        assert self.density and self.curvature is not None and self.shares is not None
        X = _without_glitches(X - self.mean, self.W)
        n = len(X)
        count = self.count * forgetting**n + n
        share, Y = n / count, X @ self.W.T

        outputs, identity = Rows(Y), np.eye(len(self.W))
        gradient = moments(outputs, identity, self.density.G).gz
        gradient -= identity + (gradient.diagonal() - 1)[:, None] * self.covariance
        np.fill_diagonal(gradient, 0)
        limit = max(0.5, 8 / n**0.5)  # beyond the sampling error of a sound block's step
        step = -HASTE * share * np.clip(solve_pairs(self.curvature, gradient), -limit, limit)
        turn = GeneralLinear(len(identity)).move(identity, step)

        covariance = self.covariance + share * (Y.T @ Y / n - self.covariance)
        mixing = self.mixing + share * (X - Y @ self.mixing.T).T @ Y / n
        # An output whose source has fallen silent must not be amplified for ever.
        wanted = self.gains / np.sqrt(((turn @ covariance) * turn).sum(axis=1))
        gains = np.minimum(wanted, MOST_GAIN * wanted.min())
        turn *= (gains / self.gains)[:, None]
        covariance = turn @ covariance @ turn.T
        np.fill_diagonal(covariance, 1 + 1e-9)
        # Histograms forget faster: the early outputs were blurred by the error of the time.
        shares = self.shares + min(1, 3 * share) * (grid.shares(outputs, identity) - self.shares)
        return replace(
            self,
            count=count,
            mean=self.mean + share * X.mean(axis=0),
            W=turn @ self.W,
            covariance=covariance,
            gains=gains,
            mixing=np.linalg.solve(turn.T, mixing.T).T,
            shares=shares,
            density_age=self.density_age + n,
            residual=float(np.abs(gradient).max()),
        )

    def _with_new_density(self, settings: Settings) -> "Tracker":
        """Fit the densities to the histograms, with the curvature and the quality that follow."""
        assert self.shares is not None
        contrast = None if settings.fits_density else settings.contrast
        # A sharper score would turn the outputs' own jitter into large steps.
        blur = max(LEAST_BLUR, 1.5 * (len(self.W) / self.count) ** 0.5)
        density = density_of(self.shares, self.count / 2, blur, contrast)
        _, g, h = density.G(np.broadcast_to(grid.CENTRES, self.shares.shape))
        excess = (self.shares * (h - g * grid.CENTRES)).sum(axis=1)
        # Nearly Gaussian outputs have hardly any curvature, and would wander on each block's noise.
        curvature = np.tile(1 + np.maximum(excess, 3 / self.count**0.5)[:, None], len(g))
        power = diagnostics.crosstalk(self.shares, self.count, (g, h), "natural-gradient", len(g))
        sir, _ = diagnostics.assess(self.shares, self.count / 2, power)
        return replace(self, density=density, curvature=curvature, density_age=0, sir=sir)


def _without_glitches(X: Array, W: Array) -> Array:
    """Drop the few samples that are far out in several sources, and bound the rest."""
    Y = np.abs(X @ W.T)
    if Y.max() < GLITCH:
        return X
    glitches = (Y > GLITCH).sum(axis=1) > 1
    sound = ~glitches if 4 * glitches.sum() <= len(X) else slice(None)
    return X[sound] / np.maximum(Y[sound].max(axis=1, keepdims=True) / GLITCH, 1)


@dataclass(frozen=True, eq=False)
class Stream:
    """All that is known of a stream so far. A block gives a new state and leaves this one as is."""

    tracker: Tracker | None = None
    first_blocks: tuple[Array, ...] | None = ()  # None once the start is behind
    n_kept: int = 0
    next_fit: int = 0  # the number of samples at which they are fitted again

    def after(self, X: Array, forgetting: float, settings: Settings) -> "Stream":
        """Return the state after a block of float64 samples x channels."""
        if not np.abs(X).max() < LARGEST_VALUE:
            check_finite(Stretch(0, X))
            raise InputError("X has values so large that their squares overflow. Scale it down.")
        if len(X) > 1 and (X[0] == X).all():  # a dropout says nothing of the sources
            return replace(self, tracker=self.tracker or _whitening_only(X, settings))
        if self.first_blocks is None and self.tracker and self.tracker.misses_part_of(X, settings):
            # A channel or a source has come to life: start again, and go on meanwhile.
            return Stream(self.tracker, next_fit=_enough(X, settings)).after(
                X, forgetting, settings
            )
        if self.first_blocks is None:
            return replace(
                self, tracker=self.tracker and self.tracker.after(X, forgetting, settings)
            )
        blocks, n_kept = (*self.first_blocks, X.copy()), self.n_kept + len(X)
        if self.tracker and n_kept < self.next_fit:
            return Stream(
                self.tracker.after(X, forgetting, settings), blocks, n_kept, self.next_fit
            )
        return self._fitted(np.concatenate(blocks), forgetting, settings)

    def _fitted(self, X: Array, forgetting: float, settings: Settings) -> "Stream":
        n, enough = len(X), _enough(X, settings)
        if (X[0] == X).all():
            return Stream(_whitening_only(X, settings), (X[-1:],), 1)
        if n < enough:
            return Stream(_whitening_only(X, settings), (X,), n, min(2 * n, enough))
        quick = replace(settings, method="natural-gradient", solver="lbfgs", tol=1e-3, max_iter=60)
        fit = ica(X, quick)
        if self.tracker and self.next_fit:
            fit = _in_the_order_of(self.tracker.W, fit)
        memory = 1 / (1 - forgetting) if forgetting < 1 else np.inf
        d = len(fit.unmixing)
        good = n >= max(2000, 90 * d) and fit.sir is not None and fit.sir.min() > GOOD_SIR
        over = good or n >= min(memory, max(20_000, 800 * d))
        C = fit.correlation
        assert C is not None
        tracker = Tracker(
            min(n, memory), fit.mean, fit.unmixing, C, fit.mixing, fit.shares, fit.sir
        )
        return Stream(tracker, None if over else (X,), n, 2 * n)


def _enough(X: Array, settings: Settings) -> int:
    """Return the fewest samples that are worth a batch fit."""
    d = min(X.shape[1], settings.n_components or X.shape[1])
    return int(max(100, min(1.5 * d, 100) * d))


def _whitening_only(X: Array, settings: Settings) -> Tracker:
    """Decorrelate the first channels, which is all that can be done with so few samples."""
    mean = X.mean(axis=0)
    centred = X - mean
    first = centred[:, : settings.n_components]
    scales = np.where(np.ptp(first, axis=0) > 0, first.std(axis=0), 1)
    variances, axes = np.linalg.eigh((first / scales).T @ (first / scales) / len(X))
    roots = np.sqrt(np.where(variances > 1e-9, variances, 1))
    W = (axes / roots) @ axes.T / scales @ np.eye(len(scales), X.shape[1])
    mixing = centred.T @ (centred @ W.T) / len(X)
    mixing[: len(W)] = scales[:, None] * (axes * roots) @ axes.T
    return Tracker(len(X), mean, W, np.eye(len(W)), mixing, None, np.zeros(len(W)))


def _in_the_order_of(W: Array, fit: Unmixing) -> Unmixing:
    """Give each new source the place and sign of the old output that it most resembles."""
    similarity = W @ fit.mixing @ fit.correlation
    matched = [source for source in assign(similarity.T**2) if source >= 0]
    order = np.array(matched + [k for k in range(len(fit.unmixing)) if k not in matched])
    strongest = similarity[:, order][
        np.minimum(np.arange(len(order)), len(W) - 1), np.arange(len(order))
    ]
    return fit.rearranged(order, np.where(strongest < 0, -1.0, 1.0))
