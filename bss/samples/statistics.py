"""The passes that ICA makes over its samples."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bss.arrays import Array
from bss.samples.base import Samples, outer_sum
from bss.samples.threads import SMALL_JOB

N_COEFFICIENTS = 4


@dataclass(frozen=True, eq=False)
class Nonlinearity:
    """A function G of each output y, in plain arithmetic that NumPy and Numba can both run.

    `terms(y, p)` returns G, its derivative g and its second derivative h, from four coefficients
    p. A function given in pieces has `piece(y)`, which says whose coefficients apply.
    """

    terms: Callable[[Any, Any], tuple[Any, Any, Any]]
    coefficients: Array  # outputs (or 1, for all of them) x pieces x 4
    piece: Callable[[Any], Any] | None = None
    compilable: bool = True  # False if `terms` calls a user's function

    def __call__(self, Y: Array) -> tuple[Array, Array, Array]:
        """Return G, g and h of outputs that lie along the last axis but one."""
        table = self.coefficients.astype(Y.dtype, copy=False)
        outputs = np.arange(len(table))[:, None] * table.shape[1]
        rows = outputs + self.piece(Y) if self.piece else outputs
        p = table.reshape(-1, N_COEFFICIENTS).take(rows, axis=0)
        return self.terms(Y, [p[..., k] for k in range(N_COEFFICIENTS)])


class Moments(NamedTuple):
    """Means over the samples z, for the outputs y = W z."""

    G: Array  # E[G(y_i)]
    h: Array  # E[h(y_i)]
    gz: Array  # E[g(y_i) z_j]
    hyy: Array  # E[h(y_i) y_j^2], or empty if it was not asked for


def moments(
    samples: Samples, W: Array, nonlinearity: Nonlinearity, *, with_hyy: bool = False
) -> Moments:
    """Return, from one pass, all that the cost, its gradient and its curvature need.

    The pass is two matrix products; `with_hyy` adds a third.
    """
    W = np.ascontiguousarray(W, dtype=samples.dtype)
    score: Callable[[Array, Array], tuple[Array, Array]] = partial(_score, nonlinearity)
    if nonlinearity.compilable and _worth_compiling(samples):
        from bss.samples import compiled

        score = compiled.scorer(nonlinearity, len(W))

    def kernel(Z: Array) -> tuple[Array, ...]:
        Y = W @ Z
        squares = np.square(Y if with_hyy else Y[:, :0])
        G, h = score(Y, H := np.empty_like(squares))
        return G, h, outer_sum(Y, Z), outer_sum(H, squares)

    return Moments(*samples.average(kernel))


def _score(nonlinearity: Nonlinearity, Y: Array, H: Array) -> tuple[Array, Array]:
    """Overwrite Y with g(Y), and H, unless it is empty, with h(Y). Return the sums of G and h."""
    G, Y[:], h = nonlinearity(Y)
    if H.size:
        H[:] = h
    return _sum(G), _sum(h)


def histograms(samples: Samples, W: Array, piece: Callable[[Any], Any], n_pieces: int) -> Array:
    """Return the share of each output's samples that falls in each piece."""
    W = np.ascontiguousarray(W, dtype=samples.dtype)
    count: Callable[[Array, int], Array] = partial(_count, piece)
    if _worth_compiling(samples):
        from bss.samples import compiled

        count = compiled.counter(piece)
    return samples.average(lambda Z: (count(W @ Z, n_pieces),))[0]


def _count(piece: Callable[[Any], Any], Y: Array, n_pieces: int) -> Array:
    bins = piece(Y) + n_pieces * np.arange(Y.shape[1])[:, None]
    return np.bincount(bins.ravel(), minlength=Y.shape[1] * n_pieces).reshape(-1, n_pieces)


def mean_and_covariance(samples: Samples) -> tuple[Array, Array]:
    """Return both from one pass, which is accurate if the samples are roughly centred."""
    mean, product = samples.average(lambda Z: (_sum(Z), outer_sum(Z, Z)))
    return mean, product - np.outer(mean, mean)


def _sum(block: Array) -> Array:
    return block.sum(axis=2).sum(axis=0, dtype=np.float64)


def _worth_compiling(samples: Samples) -> bool:
    # Size alone decides, not whether Numba is loaded, so that every run rounds alike.
    return samples.dtype == np.float32 and samples.n_values >= SMALL_JOB
