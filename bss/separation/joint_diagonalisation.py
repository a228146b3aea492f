"""Joint diagonalisation of covariances, by Pham's criterion on Gl(d).

If C_k is the covariance of stretch k of a recording, and each source is Gaussian with a variance
of its own in each stretch, then the negative log-likelihood of W is

    f(W) = mean_k sum_i log (W C_k W')_ii / 2 - log |det W|,

which by Hadamard's inequality is least when every W C_k W' is diagonal.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from bss.arrays import Array
from bss.manifolds import GeneralLinear
from bss.optim import Driver, Iterate, Problem, Progress, Result
from bss.separation import stacks

Floor = Callable[[Array], Array]  # from variances (outputs x matrices) to each output's floor

LEAST_FLOOR = 1e-13  # a variance this far below its mean is rounding error, and may be negative
MIN_CURVATURE = 1e-9  # two outputs whose variances rise and fall together have none


@dataclass(frozen=True, eq=False)
class Diagonalised(Iterate):
    curvature: Array  # mean_k of variance j over variance i


class JointDiagonalisation(Problem):
    """Pham's cost for a stack of matrices whose mean is the identity.

    `floors` is added to each output's variances, as a share of their mean.
    """

    max_step = 1.0

    def __init__(self, matrices: Array, floor: Floor | None = None) -> None:
        self._floor = floor
        self.size = matrices.shape[1]
        self.floors = np.full(self.size, LEAST_FLOOR)
        # With k last, one product gives every W C_k, and the sums over k run along memory.
        self._stack = np.ascontiguousarray(matrices.reshape(len(matrices), -1).T)

    @property
    def manifold(self) -> GeneralLinear:
        return GeneralLinear(self.size)

    def products(self, W: Array) -> tuple[Array, Array]:
        """Return every W C_k, as d x d x count, and the diagonal of every W C_k W'."""
        WC = (W @ self._stack.reshape(self.size, -1)).reshape(self.size, self.size, -1)
        return WC, np.abs(W[:, None] @ WC)[:, 0]

    def refloor(self, W: Array) -> Array:
        """Fit the floors to the outputs of W, and return W scaled to unit variance."""
        W = W / np.linalg.norm(W, axis=1, keepdims=True)
        if self._floor:
            self.floors = np.maximum(self._floor(self.products(W)[1]), LEAST_FLOOR)
        return W

    def evaluate(self, point: Array) -> Diagonalised:
        W, count = point, self._stack.shape[1]
        WC, variances = self.products(W)
        variances += (self.floors * (W**2).sum(axis=1))[:, None]
        weights = (1 / count) / variances
        pulled = (WC @ weights[:, :, None])[:, :, 0]
        pulled += (self.floors * weights.sum(axis=1))[:, None] * W
        gradient = pulled @ W.T
        np.fill_diagonal(gradient, 0)  # the cost ignores each output's scale
        cost = np.log(variances).sum() / (2 * count) - np.linalg.slogdet(W).logabsdet
        residual = float(np.abs(gradient).max())
        return Diagonalised(W, float(cost), gradient, residual, weights @ variances.T)

    def precondition(self, here: Diagonalised, step: Array) -> Array:
        """Invert the Hessian of an exact solution: [[c_ij, 1], [1, c_ji]] for each pair."""
        c = here.curvature
        newton = (c.T * step - step.T) / np.maximum(c * c.T - 1, MIN_CURVATURE)
        np.fill_diagonal(newton, 0)
        return newton


def joint_diagonalise(
    matrices: ArrayLike,
    *,
    start: Array | None = None,
    floor: Floor | None = None,
    tol: float = 1e-7,
    max_iter: int = 1000,
    progress: Progress | None = None,
) -> Result:
    """Find the W that makes every W C_k W' as diagonal as it can, and return it as `.point`.

    `matrices` is count x d x d, each positive semidefinite, with a positive definite mean. The
    rows of W give that mean a unit diagonal. The faintest variances weigh most in the cost, so if
    they are mere noise, `floor` should say how much to add to those of each output.
    """
    C = stacks.as_stack(matrices)
    white, whitening = stacks.whitened(C, C.mean(axis=0), "The mean of the matrices")
    problem, driver = JointDiagonalisation(white, floor), Driver(max_iter, progress)
    W = stacks.first_guess(white) if start is None else start @ np.linalg.inv(whitening)
    for _ in range(2 if floor else 0):  # the floors follow the outputs
        W = stacks.approach(driver, problem, problem.refloor(W)).point
    result = stacks.converge(driver, problem, problem.refloor(W), tol)
    W = result.point
    unmixing = W / np.linalg.norm(W, axis=1, keepdims=True) @ whitening
    last = result.last
    return replace(result, last=Iterate(unmixing, last.cost, last.gradient, last.residual))
