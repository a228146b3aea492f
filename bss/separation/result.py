"""What a separation returns."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from bss.arrays import Array
from bss.optim import Outcome


@dataclass(frozen=True, eq=False)
class Unmixing:
    """Sources are `(X - mean) @ unmixing.T`, and X is `sources @ mixing.T + mean`."""

    mean: Array
    unmixing: Array  # components x channels, whitening included
    mixing: Array  # channels x components
    whitening: Array
    history: Array  # the largest entry of the gradient, at the start and after each step
    outcome: Outcome
    sir: Array  # a blind estimate of each component's signal-to-interference ratio, in dB
    gaussian: Array  # flags the components that cannot be told from a Gaussian
    outliers: Array = field(default_factory=lambda: np.empty(0, dtype=np.intp))  # rows left out

    @property
    def n_iter(self) -> int:
        return len(self.history) - 1

    @property
    def converged(self) -> bool:
        return self.outcome is Outcome.CONVERGED

    def in_standard_form(self) -> Self:
        """Order components by explained variance, with each one's largest weight positive."""
        order = np.argsort(-np.linalg.norm(self.mixing, axis=0), kind="stable")
        mixing = self.mixing[:, order]
        # The margin keeps rounding from choosing between equal weights of opposite sign.
        largest = np.argmax(np.abs(mixing) >= 0.999 * np.abs(mixing).max(axis=0), axis=0)
        signs = np.sign(mixing[largest, np.arange(len(order))])
        return replace(
            self,
            unmixing=signs[:, None] * self.unmixing[order],
            mixing=mixing * signs,
            sir=self.sir[order],
            gaussian=self.gaussian[order],
        )
