"""Many channels and few components: find just the leading principal axes, and fit within them.

Whitening all of d channels costs d^2 for each sample, and d^3 besides. The leading k axes cost d k
for each sample, and need only products with X, so that a sparse X stays sparse.
"""

from dataclasses import dataclass, replace
from math import ceil, prod
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bss.arrays import Indices, Real
from bss.errors import InputError, option
from bss.linalg import PrincipalAxes
from bss.samples import Rows, threads
from bss.samples.products import Products
from bss.samples.stores import is_external, is_sparse
from bss.separation.preprocessing import rank
from bss.separation.preprocessing.bulk import fewest_samples
from bss.separation.preprocessing.krylov import leading_eigenvectors
from bss.separation.preprocessing.screening import TrialFit, screen
from bss.separation.preprocessing.whitening import (
    ABOVE_ROUNDING,
    EMPTY_IF_WIDE,
    NOTHING_TO_SEPARATE,
    count_holding,
)
from bss.separation.result import Unmixing
from bss.separation.settings import Settings
from bss.separation.validation import refuse_non_finite

MANY = 500  # channels, and samples
MOST_KEPT = 0.2  # of the dimensions of dense data; for more, all of them cost no more
MOST_OF_SPARSE = 2000  # dimensions that are searched when no number is given
SPARE = 10  # axes beyond those wanted, which speed the search and show what is left out
FIRST_GUESS = 30  # components, for a share of the variance
MOST_ROUNDS, HARMLESS = 3, 0.05  # of screening, and the outliers' share of any axis that ends it

Fit = TypeVar("Fit", bound=Unmixing)


class Subspace(NamedTuple):
    mean: Real
    principal: PrincipalAxes
    n_wanted: int  # the other axes are spare
    total_variance: float


@dataclass(frozen=True, eq=False)
class Reduction:
    """A small problem that stands for a large one: fit `scores` with `settings`."""

    scores: Real  # X @ axes
    settings: Settings
    axes: Real  # channels x dimensions, orthonormal
    mean: Real
    variance_outside: float

    def in_channels(self, fit: Fit) -> Fit:
        """Turn a fit to the scores into one to X."""
        return replace(
            fit,
            mean=self.mean + self.axes @ (fit.mean - self.mean @ self.axes),
            unmixing=fit.unmixing @ self.axes.T,
            mixing=self.axes @ fit.mixing,
            whitening=fit.whitening @ self.axes.T,
            total_variance=fit.total_variance + self.variance_outside,
            variance_left=fit.variance_left + self.variance_outside,
        )


def reduce(X: Any, settings: Settings, trial_fit: TrialFit | None = None) -> Reduction | None:
    """Return X within its leading principal axes, or None if it is better whitened whole."""
    if not _allows_it(X, settings):
        return None
    pays = _pays(X, settings)
    if not (pays or (trial_fit and _hides_outliers(X, settings))):
        return None
    left_out: Indices = np.empty(0, dtype=np.intp)
    outliers = left_out
    with threads(settings.n_jobs, prod(X.shape)) as mapper:
        products = Products(X, mapper)
        for _ in range(MOST_ROUNDS):
            if (found := _subspace(X, products, left_out, settings)) is None:
                return None
            axes = _facing_first_channel(found.principal.axes)
            # Something huge may hide the other axes. If not, the full path settles the rank.
            has_enough = is_sparse(X) or axes.shape[1] >= max(found.n_wanted, 2)
            scores = products.times(axes)
            inner = replace(
                settings, n_components=found.n_wanted, keep_rounding=True, reduce_first=True
            )
            outside = found.total_variance - np.delete(scores, left_out, axis=0).var(axis=0).sum()
            reduction = Reduction(scores, inner, axes, found.mean, max(outside, 0))
            if trial_fit is None:
                break
            # An outlier takes an axis for itself, so the axes are found again without it.
            outliers = screen(Rows(scores, mapper), inner, trial_fit).rows.view.left_out
            new = scores[np.setdiff1d(outliers, left_out)] - found.mean @ axes
            powers = np.square(new @ (axes.T @ found.principal.axes)).sum(axis=0)
            if (powers < HARMLESS * len(scores) * found.principal.variances).all():
                break
            left_out = np.union1d(left_out, outliers)
    return reduction if has_enough and (pays or len(outliers)) else None


def refuse_all_of_sparse(X: Any) -> None:
    n_samples, n_channels = X.shape
    if is_sparse(X) and n_channels > min(n_samples - 1, MOST_OF_SPARSE):
        raise InputError(
            f"X is sparse, with {n_samples} samples of {n_channels} features, and all its "
            "principal components would be as large as a dense copy. Set "
            f"{option('n_components')} to a number, or to a share of the variance."
        )


def _allows_it(X: Any, settings: Settings) -> bool:
    if is_external(X) or settings.already_white:  # one pass over a file beats many
        return False
    if settings.n_components in (None, "auto"):
        refuse_all_of_sparse(X)
        return False
    return True


def _pays(X: Any, settings: Settings) -> bool:
    is_wide = X.shape[0] <= X.shape[1]
    if is_sparse(X):
        return is_wide or X.shape[1] >= MANY
    return min(X.shape) >= MANY and (is_wide or not settings.searches_all_dimensions)


def _hides_outliers(X: Any, settings: Settings) -> bool:
    """Whether the samples are too few to be screened in all dimensions."""
    n_samples, n_channels = X.shape
    if settings.searches_all_dimensions and n_samples > n_channels:
        return False
    return settings.reject_outliers and n_samples <= fewest_samples(n_channels)


def _subspace(X: Any, products: Products, left_out: Indices, settings: Settings) -> Subspace | None:
    """Return the leading axes of the rows that are in. None leaves dense data to the full path."""
    n_samples = X.shape[0] - len(left_out)
    weights = np.full((X.shape[0], 1), 1 / n_samples)
    weights[left_out] = 0
    with np.errstate(invalid="ignore", over="ignore"):
        mean = products.transposed_times(weights)[:, 0]
        total = np.delete(products.squared_distances(mean), left_out).mean()
        if not np.isfinite(total**2):
            return refuse_non_finite(Rows(X)) if is_sparse(X) else None
    error = rank.type_errors(X.dtype, np.sqrt(mean @ mean), np.sqrt(total))
    rounding = (ABOVE_ROUNDING * error) ** 2 / min(X.shape)

    most = int(MOST_KEPT * min(X.shape)) - SPARE
    count = settings.n_asked or max(min(FIRST_GUESS, most), 1)
    while is_sparse(X) or count <= most:
        principal = _leading_axes(X.shape, products, weights, count, float(rounding))
        variances = principal.variances
        lacking = 0.0 if settings.share is None else settings.share * total - variances.sum()
        if lacking > 0 and len(variances) == count + SPARE:
            count = max(2 * count, len(variances) + ceil(lacking / variances[-1]))
            if is_sparse(X) and min(count, *X.shape) > MOST_OF_SPARSE:
                raise InputError(
                    f"X is sparse, and {option('n_components', settings.share)} takes more than "
                    f"{MOST_OF_SPARSE} components. Give a smaller share, or a number."
                )
            continue
        if settings.share is not None:
            count = count_holding(settings.share * total, variances)
        if not (is_sparse(X) or len(variances)):
            return None
        if not len(variances):
            raise InputError(NOTHING_TO_SEPARATE)
        return Subspace(mean, principal.leading(count + SPARE), count, total)
    return None


def _leading_axes(
    shape: tuple[int, int], products: Products, weights: Real, count: int, rounding: float
) -> PrincipalAxes:
    """Search the covariance, or its counterpart among the samples if that is smaller."""
    roots = np.sqrt(weights)

    def centred(Y: Real) -> Real:
        return Y - weights.T @ Y

    def to_samples(V: Real) -> Real:
        return roots * centred(products.times(V))

    def to_channels(U: Real) -> Real:
        return products.transposed_times(roots * U - weights * (roots.T @ U))

    if shape[0] > shape[1]:
        found = leading_eigenvectors(lambda V: to_channels(to_samples(V)), shape[1], count, SPARE)
        return found.truncated(EMPTY_IF_WIDE, rounding)
    found = leading_eigenvectors(lambda U: to_samples(to_channels(U)), shape[0], count, SPARE)
    variances, scores = found.truncated(EMPTY_IF_WIDE, rounding)
    return PrincipalAxes(variances, np.linalg.qr(to_channels(scores)).Q)


def _facing_first_channel(axes: Real) -> Real:
    """Turn the axes so that the first score stands for the first channel, which signs whitening."""
    turn, length = np.linalg.qr(axes[:1].T, mode="complete")
    return axes @ turn * (-1 if length[0, 0] < 0 else 1)
