"""What is assumed of a source in time, and how that is fitted to an output y.

    innovation   e = a * y        the part that its own past does not predict
    variance     v                a floor, plus the power of e in the frames around
    residual     u = e / sqrt(v)  which is independent from sample to sample, with a fitted density

With no predictor and a constant variance, that is the model of sample-wise ICA.
"""

from dataclasses import dataclass

import numpy as np

from bss.arrays import Indices, Real
from bss.samples.frames import Frames
from bss.samples.passes import histograms_in, scores_of
from bss.separation.ica import grid
from bss.separation.ica.contrasts import Density
from bss.separation.ica.scores import LEAST_BLUR, fit_scores, supported_blur, tabulate
from bss.separation.ica.temporal.loudness import Neighbourhood, choose_floors, frame_means
from bss.separation.ica.temporal.prediction import (
    Filters,
    filtered_variances,
    fit_predictors,
    lag_covariances,
)

# A tone has no innovations at all. These keep its rounding errors from being scaled up to pass for
# some: the first is a share of the noise floor, and the second of the residuals' variance.
LEAST_INNOVATION, LEAST_SCALE = 0.01, 0.1
LEAST_SLOPE = 0.1  # of a score; it is 1 for a Gaussian, and less only where outputs are dependent


@dataclass(frozen=True, eq=False)
class SourceModels:
    """A model for each output."""

    filters: Filters  # from the output to its innovations
    floors: Real  # the variance is floor + weight * the power around
    weights: Real
    density: Density  # of the residuals
    curvature: Real  # a_ij: the mean of the slope of output i's score times (a_i * y_j)^2
    # What the fit of the models found, for judging the outputs:
    covariances: Real  # as `lag_covariances` gives them
    contrast: Real  # the variance of a_i * y_j over that of a_i * y_i, with the noise floor
    loudness_gain: Real  # twice the log-likelihood a sample that a changing variance gains
    orders: Indices  # of the predictors

    @property
    def uses_order(self) -> bool:
        return bool(self.orders.any() or self.weights.any())


def fit_models(Y: Real, frames: Frames, noise_floor: float) -> SourceModels:
    """Fit a model to each output in Y, which has unit variance and the shape of the frames."""
    covariances = lag_covariances(Y, frames)
    taps = fit_predictors(covariances, frames.n_samples, noise_floor)
    variances, noise = filtered_variances(taps, covariances), noise_floor * np.vecdot(taps, taps)
    own = np.maximum(variances.diagonal(), LEAST_INNOVATION * noise)
    filters = Filters.of(taps / np.sqrt(own)[:, None])

    E = filters.forwards(Y)
    power = frame_means(E, E)
    around = Neighbourhood(frames.whole, E).mean(power)
    E, power, around = (x.compress(frames.counted, axis=-1) for x in (E, power, around))
    floors = choose_floors(power, around)
    local = floors[:, None] + (1 - floors[:, None]) * around
    scales = np.maximum((power / local).mean(axis=1), LEAST_SCALE)  # for residuals of variance 1
    precisions = (1 / (local * scales[:, None])).astype(E.dtype)[:, None]

    U = (E * np.sqrt(precisions)).reshape(1, len(Y), -1)
    histograms = histograms_in(U, grid.cell, grid.N_CELLS) / frames.n_samples
    density, H = _fit_density(histograms, frames.n_samples), np.empty_like(U)
    scores_of(U, density.G, H)
    slopes = _slopes_while_loud(H.reshape(E.shape) * precisions, E)
    return SourceModels(
        filters,
        floors=floors * scales,
        weights=(1 - floors) * scales,
        density=density,
        curvature=slopes * np.maximum(variances, LEAST_INNOVATION * noise[:, None]) / own[:, None],
        covariances=covariances,
        contrast=(variances + noise[:, None]) / (variances.diagonal() + noise)[:, None],
        loudness_gain=np.log(precisions).mean(axis=(1, 2)) + np.log(power.mean(axis=1) + 1e-30),
        orders=np.count_nonzero(taps[:, 1:], axis=1),
    )


def _fit_density(histograms: Real, n_samples: int) -> Density:
    """Fit scores, and scale each so that E[g(u) u] is 1, as for a true one. No answer moves."""
    blur = supported_blur(LEAST_BLUR, len(histograms), n_samples)
    scores = fit_scores(histograms, n_samples, blur)
    gu = np.vecdot(histograms, grid.at_centres(scores) * grid.CENTRES)
    return tabulate(scores / np.maximum(gu, LEAST_SLOPE)[:, None], blur)


def _slopes_while_loud(H: Real, E: Real) -> Real:
    """Return the mean slope of score i, weighted by the power of the innovations of output j.

    Independence would make the weights idle, but real sources are quiet at the same times.
    """
    squares = np.square(E).reshape(len(E), -1) + np.finfo(E.dtype).eps
    slopes = H.reshape(len(E), -1) @ squares.T / squares.sum(axis=1)
    return np.maximum(slopes, LEAST_SLOPE).astype(np.float64)
