"""What the three methods share: a sum of E[G(y_i)] over outputs y = W z of white samples z."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bss.arrays import Real
from bss.linalg import unit_rows
from bss.optim import Iterate, Problem
from bss.samples import Moments, Samples, moments
from bss.separation.ica import grid
from bss.separation.ica.contrasts import Density
from bss.separation.ica.scores import MOST_BLUR, fit_density

MIN_CURVATURE = 0.01  # a pair of nearly Gaussian outputs must not get an endless step
MAX_SIGN_CHANGES = 12  # a nearly Gaussian output can ask for each sign in turn for ever
FINE = 2e-3  # how closely fitted densities follow the outputs in the end
# The rest were tuned for the fewest passes on the simulated and real cases of the benchmarks.
SMOOTHING_STEPS = (150, 220, 290)  # at which an unfinished fit gets smoother densities
REFIT_ALLOWANCE, SMALL_MOVE_COST = 30, 5  # a refit costs 1 after a large move
LARGE_MOVE = 0.3  # of a weight of a unit row
SETTLED = 10  # a refit is due when the gradient has fallen by this factor, or after so many steps
EXCESS_MOVE, EXCESS_WAIT = 0.05, 7  # the move, and the passes, before the excess is measured again


@dataclass(frozen=True, eq=False)
class Measured(Iterate):
    """An iterate with the pass behind it, so that a change of signs needs no new pass."""

    moments: Moments

    @property
    def gy(self) -> Real:
        """E[g(y_i) y_i]."""
        return (self.moments.gz * self.point).sum(axis=-1)

    @property
    def variances(self) -> Real:
        return np.atleast_1d((self.point**2).sum(axis=-1))

    @property
    def tau(self) -> Real:
        """How far each output is from a Gaussian, for which E[g(y) y] = E[h(y)] E[y^2]."""
        return self.gy - self.moments.h * self.variances


class Objective(Problem):
    """The part of a method's cost that needs the data, and its upkeep between steps.

    Under a contrast, sources on one side of the Gaussian are minima of E[G] and those on the
    other side maxima, so each output has a sign. A fitted density follows the outputs instead.
    """

    max_step = 0.5
    needs_cost = True  # a fixed-point iteration does not, which makes its passes cheaper

    def __init__(self, samples: Samples, density: Density, n_outputs: int) -> None:
        self.density = density
        self.signs = np.ones(n_outputs)
        self.use(samples)

    def use(self, samples: Samples, resolution: float | None = FINE) -> None:
        """Go on with more samples of the same recording, or with more precise ones.

        A fitted density follows the outputs to within `resolution`; None freezes it.
        """
        self.samples = samples
        self.eps = float(np.finfo(samples.dtype).eps)
        self._sign_changes = np.zeros_like(self.signs)
        self._refits = None
        if self.density.fitted and resolution:
            self._refits = RefitSchedule(resolution, samples.n_samples)

    @abstractmethod
    def assemble(self, point: Real, means: Moments) -> Measured:
        """Turn the means from a pass into the cost and its gradient."""

    def measure(self, point: Real) -> Moments:
        return moments(self.samples, np.atleast_2d(point), self.density.G, with_G=self.needs_cost)

    def evaluate(self, point: Real) -> Measured:
        if self._refits and self._refits.pending:
            point = unit_rows(point)
            self.refit(point)
            self._refits.done(point)
        return self.assemble(point, self.measure(point))

    def noise(self, here: Measured) -> float:
        # Signs can make the terms of the cost cancel, but not their rounding. In float64 that is
        # mostly the sums': many equal values, as from discrete sources, all round the same way.
        return max(16 * self.eps, 1e-12) * max(abs(here.cost), np.abs(here.moments.G).sum(), 1)

    def gradient_noise(self, here: Any) -> float:
        """Return the error that rounding leaves in an entry of the gradient."""
        return self.eps

    def refit(self, point: Real) -> None:
        self.density = fit_density(self.samples, np.atleast_2d(point), self.density.blur)

    def scores(self, here: Any) -> tuple[Real, Real]:
        """Return the score and its slope on the grid, for outputs scaled to unit variance."""
        scales = np.sqrt(here.variances)[:, None]
        _, g, h = self.density.G(scales * grid.CENTRES)
        return g, scales * h

    def adapt(self, here: Measured) -> Measured:
        if self._refits and self._refits.due(here):
            if (
                self._refits.needs_smoothing
            ):  # sharp scores can make the cost too rugged to settle in
                blur = min(3 * self.density.blur + 0.1, MOST_BLUR)
                self.density = replace(self.density, blur=blur)
            here = self.evaluate(here.point)
            self._refits.compare(here)
            return here
        if not self.density.signed:
            return here
        wrong = (self.signs * here.tau > 0) & (self._sign_changes < MAX_SIGN_CHANGES)
        if not wrong.any():
            return here
        self._sign_changes += wrong
        self.signs = np.where(wrong, -self.signs, self.signs)
        return self.assemble(here.point, here.moments)


class RefitSchedule:
    """Says when the outputs have moved enough to deserve new densities.

    Densities and outputs approach a joint fixed point that does not depend on the start. Refits
    end once the outputs move by less than `resolution`, once both a refit and the move after it are
    within the sampling error, or after a few that changed little.
    """

    def __init__(self, resolution: float, n_samples: int) -> None:
        self.pending = True
        self._negligible = n_samples**-0.5
        self._before: Real | float = np.inf  # the gradient under the densities before these
        self._resolution = resolution
        self._allowance = REFIT_ALLOWANCE
        self._steps = 0
        self.needs_smoothing = False

    def done(self, point: Real) -> None:
        self.pending = False
        self._point = point
        self._residuals: list[float] = []

    def compare(self, here: Iterate) -> None:
        """After a refit that is lost in the sampling error, only a move beyond that earns more."""
        if np.abs(here.gradient - self._before).max() < self._negligible:
            self._resolution = max(self._resolution, self._negligible)

    def due(self, here: Iterate) -> bool:
        self._residuals.append(here.residual)
        settled = here.residual < self._residuals[0] / SETTLED
        if self._allowance > 0 and (settled or len(self._residuals) > SETTLED):
            moved = np.abs(unit_rows(here.point) - self._point).max()
            if moved > self._resolution:
                self._allowance -= 1 if moved > LARGE_MOVE else SMALL_MOVE_COST
                self.pending = True
        self._steps += 1
        self.needs_smoothing = self._steps in SMOOTHING_STEPS
        self.pending |= self.needs_smoothing
        self._before = here.gradient
        return self.pending


class ParallelObjective(Objective):
    """An objective in all outputs at once, whose Hessian nearly splits into pairs of outputs.

    A pair's curvature depends on E[h(y_i) y_j^2]. Independence would make that E[h(y_i)] E[y_j^2],
    but real sources are loud at the same times, and measuring the excess now and then saves up to
    two steps in three.
    """

    def __init__(self, samples: Samples, density: Density, *, measure_excess: bool = True) -> None:
        super().__init__(samples, density, samples.n_channels)
        self._excess = np.ones((samples.n_channels, samples.n_channels))
        self._excess_point: Real = np.zeros_like(self._excess)
        self._passes_to_wait: float = 0 if measure_excess else np.inf

    def refit(self, point: Real) -> None:
        super().refit(point)
        if np.isfinite(self._passes_to_wait):
            self._excess_point, self._passes_to_wait = np.zeros_like(point), 0

    def measure(self, point: Real) -> Moments:
        self._passes_to_wait -= 1
        due = self._passes_to_wait < 0 and np.abs(point - self._excess_point).max() > EXCESS_MOVE
        means = moments(
            self.samples, point, self.density.G, with_hyy=bool(due), with_G=self.needs_cost
        )
        if means.hyy is not None:
            if_independent = np.outer(means.h, (point**2).sum(axis=1))
            known = np.abs(if_independent) > 1e-6  # a binary source has no E[h] under "exp"
            self._excess = np.divide(means.hyy, if_independent, np.ones_like(point), where=known)
            self._excess_point, self._passes_to_wait = point, EXCESS_WAIT
        return means

    def hyy(self, here: Measured) -> Real:
        """Estimate E[h(y_i) y_j^2]."""
        return here.moments.h[:, None] * here.variances * self._excess
