"""Whitening bin by bin, which can be kept and applied to other spectra."""

from typing import NamedTuple, Self

import numpy as np

from bss.arrays import Complex, Spectra
from bss.signal import TINY

# Both follow from the precision of float32.
WEAKEST = 1e-6  # of a bin's power; a weaker dimension is rounding error
EMPTY = 1e-11  # of the spectra's mean power


class Whitening(NamedTuple):
    """The matrices that whiten each bin, and those that undo it. Both are bins x d x d."""

    matrices: Complex
    colouring: Complex

    @classmethod
    def of(cls, X: Spectra) -> Self:
        by_bin = X.swapaxes(0, 1)
        covariances = np.vecdot(by_bin[:, None], by_bin[:, :, None]).astype(complex) / X.shape[2]
        powers = np.einsum("fii->f", covariances).real
        floors = WEAKEST * powers + EMPTY * powers.mean() + TINY
        colouring = np.linalg.cholesky(covariances + floors[:, None, None] * np.eye(len(X)))
        return cls(np.linalg.inv(colouring).astype(np.complex64), colouring.astype(np.complex64))

    def __call__(self, X: Spectra) -> Spectra:
        """Return white spectra, with each bin's frames together in memory."""
        Z = np.array(X, order="C")
        for i in reversed(range(len(Z))):  # the matrices are lower triangular
            Z[i] *= self.matrices[:, i, i, None]
            for j in range(i):
                Z[i] += self.matrices[:, i, j, None] * Z[j]
        return Z
