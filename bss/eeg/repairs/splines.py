"""Spherical splines (Perrin, Pernier, Bertrand and Echallier 1989): what is smooth on a head."""

import numpy as np
from numpy.polynomial import legendre

from bss.arrays import Real
from bss.eeg.head import CENTRE
from bss.linalg import unit_rows

ORDER = 3  # the power of a spherical harmonic of degree n falls as (n (n + 1)) ** -ORDER
N_DEGREES = 40


def spline_weights(known: Real, wanted: Real, smoothing: float) -> Real:
    """Return wanted x known: the spline through some electrodes, at other positions."""
    terms = np.column_stack([_kernel(wanted, known), np.ones(len(wanted))])
    return terms @ _inverse(known, smoothing)[:, :-1]


def misfit_weights(positions: Real, smoothing: float) -> Real:
    """Return the matrix that gives what a spline leaves of a map.

    Divided by its diagonal, that is the error at each electrode of the spline through the others.
    """
    return smoothing * _inverse(positions, smoothing)[:-1, :-1]


def _inverse(positions: Real, smoothing: float) -> Real:
    """Invert the spline's equations. The last unknown is a constant, so any reference will do."""
    n = len(positions)
    system = np.ones((n + 1, n + 1))
    system[:n, :n], system[n, n] = _kernel(positions, positions) + smoothing * np.eye(n), 0
    return np.linalg.inv(system)


def _kernel(first: Real, second: Real) -> Real:
    """It is 1 between an electrode and itself, so `smoothing` is a share of the signal's power."""
    n = np.arange(1, N_DEGREES + 1)
    spectrum = (2 * n + 1) / (n * (n + 1.0)) ** ORDER
    cosines = unit_rows(first - CENTRE) @ unit_rows(second - CENTRE).T
    return legendre.legval(cosines, np.append(0, spectrum / spectrum.sum()))
