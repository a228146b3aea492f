"""Fits to many resamples of a small table, each from its own random start, all at once.

A small fit spends its time on calls, not on arithmetic. So the resamples form a stack, runs x
channels x samples, and go through the stages of `schedule.py` together. A run leaves the stack
when it is done. One that the plain steps here do not finish is handed to the usual solver.
"""

from collections.abc import Iterator

import numpy as np

from bss.arrays import Indices, Mask, Real
from bss.linalg import unit_rows
from bss.manifolds.base import polar_factor
from bss.optim import Driver
from bss.samples import Nonlinearity, Rows, threads
from bss.samples.passes import histograms_in, stacked_moments
from bss.samples.thinning import stratified
from bss.samples.tiles import LEAST_VARIANCE
from bss.separation.ica import grid, pair_search
from bss.separation.ica.hunt import MANY_ROWS
from bss.separation.ica.natural_gradient import at_unit_variance, relative_gradient, solve_pairs
from bss.separation.ica.objective import Objective
from bss.separation.ica.schedule import FINEST_JUMPS, ROUGH, WARM_START_STEPS, Schedule
from bss.separation.ica.scores import first_blur, fit_scores, supported_blur, tabulate
from bss.separation.preprocessing.whitening import whitening_for
from bss.separation.settings import Settings

MOST_VALUES = 1 << 17  # in a table; beyond that, calls are a small part of a fit
STACK_VALUES = 1 << 18  # so that a stack and its outputs stay in cache
FEWEST_STEPS, COARSEST_TOL = 100, 1e-3  # stricter limits shape the answer, so the usual fit applies
MOST_DENSITIES, MOST_STEPS = 6, 15  # in a run, and under each density
# Times 1 / sqrt(N), the order of the difference between two resamples' answers: the step that
# ends a descent, and the move that earns new densities.
LAST_STEP, RESOLUTION = 0.2, 2.0


def can_stack(shape: tuple[int, int], settings: Settings) -> bool:
    """Whether `fit_resamples` stands for `ica` with these settings, on a table of this shape."""
    n_samples, n_channels = shape
    method = "natural-gradient" if settings.fits_density else "anica"
    return (
        1 < n_channels < min(MANY_ROWS, n_samples)
        and n_samples * n_channels <= MOST_VALUES
        and (settings.method, settings.solver) == (method, "lbfgs")
        and not (settings.may_use_order or settings.already_white)
        and settings.max_iter >= FEWEST_STEPS
        and settings.tol <= COARSEST_TOL
    )


def fit_resamples(
    rows: Rows, n_runs: int, settings: Settings, rng: np.random.Generator
) -> Iterator[tuple[Indices, Real | None]]:
    """Yield bootstrap draws from rows that are screened already: their numbers, and an unmixing.

    A draw that nearly lacks a dimension has no unmixing, because its rank needs judging anew.
    """
    whitening = whitening_for(rows, settings)
    numbers = rows.row_numbers(np.arange(rows.n_samples))
    table = rows.seen_as(whitening.mean, whitening.matrix).take(numbers).T.astype(np.float32, "C")
    height = max(STACK_VALUES // table.size, 1)
    for first in range(0, n_runs, height):
        draws = rng.integers(len(table), size=(min(height, n_runs - first), len(table)))
        Z = np.ascontiguousarray(table.take(draws, axis=0).mT)
        with threads(1, Z.size):
            matrices, Z, is_full = _whitened(Z, whitening.inverse, settings.n_asked)
            found = iter(_unmix(Z, settings, rng) @ matrices @ whitening.matrix if len(Z) else ())
        for draw, full in zip(draws, is_full, strict=True):
            yield numbers[draw], next(found) if full else None


def _whitened(Z: Real, to_channels: Real, n_kept: int | None) -> tuple[Real, Real, Mask]:
    """Whiten each nearly white resample that has full rank; return the matrices and the samples."""
    Z -= Z.mean(axis=2, keepdims=True)
    variances, axes = np.linalg.eigh((Z @ Z.mT).astype(np.float64) / Z.shape[2])
    is_full = variances[:, 0] > LEAST_VARIANCE
    axes, sizes = axes[is_full], np.sqrt(variances[is_full, None])
    matrices = (axes / sizes).mT
    if n_kept and n_kept < Z.shape[1]:  # each resample has principal components of its own
        turns = np.linalg.svd(to_channels @ (axes * sizes), full_matrices=False).Vh
        matrices = turns[:, :n_kept] @ matrices
    return matrices, matrices.astype(np.float32) @ _among(Z, is_full), is_full


def _unmix(Z: Real, settings: Settings, rng: np.random.Generator) -> Real:
    n_runs, d, n = Z.shape
    starts, G = polar_factor(rng.normal(size=(n_runs, d, d))), settings.contrast.G
    if settings.fits_density:
        W, _ = _jump(Z, starts, G, ROUGH * n**-0.5, WARM_START_STEPS)
        few = Z if n <= pair_search.N_SAMPLES else Z[..., stratified(pair_search.N_SAMPLES, n)]
        inflation = 1 + few.shape[2] / n  # the table's sampling error, and that of drawing from it
        for run in range(n_runs):
            W[run] = pair_search.search_pairs(W[run], few[run], inflation=inflation)
        W, unfinished = _follow_densities(Z, W, first_blur(W.astype(np.float32) @ few))
    else:
        W, unfinished = _jump(Z, starts, G, max(settings.tol, FINEST_JUMPS), WARM_START_STEPS)
    for run in unfinished:
        schedule = Schedule.through(Rows(Z[run].T), settings)
        W[run] = schedule.onwards(Driver(settings.max_iter), W[run])[0].W
    return W


def _jump(Z: Real, W: Real, G: Nonlinearity, tol: float, limit: int) -> tuple[Real, Indices]:
    """Take the steps of symmetric FastICA. Also return the runs that they leave unfinished."""
    runs = np.arange(len(Z))
    for _ in range(limit):
        here = W[runs]
        means = stacked_moments(Z, here, G, with_G=False)
        gy = means.gz @ here.mT
        gy *= np.sign(means.h - gy.diagonal(axis1=1, axis2=2))[..., None]
        going = np.abs(gy - gy.mT).max(axis=(1, 2)) / 2 > tol
        runs, Z = runs[going], _among(Z, going)
        if not len(runs):
            break
        W[runs] = polar_factor((means.h[..., None] * here - means.gz)[going])
    return W, runs


def _follow_densities(Z: Real, W: Real, blurs: Real) -> tuple[Real, Indices]:
    """Fit densities and outputs to each other in turn. Also return the unfinished runs."""
    _, d, n = Z.shape
    blurs = np.array([supported_blur(blur, d, n) for blur in blurs])
    runs, unfinished = np.arange(len(Z)), []
    for _ in range(MOST_DENSITIES):
        before = W[runs]
        Y = (before.astype(np.float32) @ Z).reshape(1, -1, n)
        histograms = histograms_in(Y, grid.cell, grid.N_CELLS) / n
        G = tabulate(fit_scores(histograms, n, blurs[runs].repeat(d)), 0).G
        W[runs], is_done = _descend(Z, before.copy(), G)
        unfinished.append(runs[~is_done])
        going = is_done & (np.abs(W[runs] - before).max(axis=(1, 2)) > RESOLUTION * n**-0.5)
        runs, Z = runs[going], _among(Z, going)
        if not len(runs):
            break
    return W, np.concatenate([*unfinished, runs])


def _descend(Z: Real, W: Real, G: Nonlinearity) -> tuple[Real, Mask]:
    """Take Newton's steps, and halve those that raise their run's cost. Flag the finished runs."""
    n_runs, d, n = Z.shape
    tables = G.coefficients.astype(np.float32).reshape(n_runs, d, grid.N_CELLS, -1)
    runs, costs, steps = np.arange(n_runs), np.full(n_runs, np.inf), np.zeros_like(W)
    for _ in range(MOST_STEPS):
        trial = unit_rows(W[runs] + steps[runs] @ W[runs])
        cost, step = _newton(
            Z, trial, G._replace(coefficients=tables.reshape(-1, *tables.shape[2:]))
        )
        better = cost <= costs[runs]
        steps[runs] /= 2
        taken = runs[better]
        W[taken], costs[taken], steps[taken] = trial[better], cost[better], step[better]
        going = np.abs(steps[runs]).max(axis=(1, 2)) > LAST_STEP * n**-0.5
        runs, Z, tables = runs[going], _among(Z, going), _among(tables, going)
        if not len(runs):
            break
    is_done = np.ones(n_runs, dtype=bool)
    is_done[runs] = False
    return W, is_done


def _newton(Z: Real, W: Real, G: Nonlinearity) -> tuple[Real, Real]:
    """Return each run's cost and preconditioned step, as `MutualInformation` defines them."""
    means = stacked_moments(Z, W, G, with_hyy=True)
    assert means.hyy is not None
    gradient = relative_gradient(means.gz @ W.mT)
    curvature = means.hyy - gradient.diagonal(axis1=1, axis2=2)[..., None]
    step = -solve_pairs(curvature, at_unit_variance(gradient, W @ W.mT))
    step *= 1 - np.eye(W.shape[1])
    step /= np.maximum(np.abs(step).max(axis=(1, 2), keepdims=True) / Objective.max_step, 1)
    return means.G.sum(axis=1) - np.linalg.slogdet(W).logabsdet, step


def _among(stack: Real, kept: Mask) -> Real:
    """Return the runs that are kept, without a copy if those are all."""
    return stack if kept.all() else stack[kept]
