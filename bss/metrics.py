"""Scores for a separation: against a known mixture, against known sources, or blind."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from bss.arrays import Array
from bss.errors import InputError


def amari_index(unmixing: ArrayLike, mixing: ArrayLike) -> float:
    """Return the mean crosstalk of `unmixing @ mixing`: 0 for a scaled permutation, 1 at worst.

    The index depends on scale, so compare methods with sources and outputs of unit variance.
    """
    p = np.abs(gain_matrix(unmixing, mixing))
    if p.shape[0] != p.shape[1]:
        raise InputError(
            f"The Amari index needs as many outputs as sources, not {p.shape[0]} for "
            f"{p.shape[1]}. Use sir() for a partial separation."
        )
    if not (p.any(axis=0).all() and p.any(axis=1).all()):
        raise InputError("The Amari index is undefined: an output is zero, or a source is in none.")
    lines = np.vstack([p, p.T])
    return float(np.mean(lines.sum(axis=1) / lines.max(axis=1) - 1) / max(len(p) - 1, 1))


def sir(unmixing: ArrayLike, mixing: ArrayLike) -> Array:
    """Return each source's signal-to-interference ratio in dB, in the output matched to it.

    Sources are taken to have equal power; otherwise scale the columns of `mixing` by their
    standard deviations. With fewer outputs than sources, a source without an output gets NaN.
    """
    return _matched_ratios(gain_matrix(unmixing, mixing) ** 2)


def sir_from_signals(estimates: ArrayLike, sources: ArrayLike) -> Array:
    """Return `sir` for outputs and true sources given as samples x signals."""
    return _matched_ratios(_signal_gains(estimates, sources) ** 2)


def match(estimates: ArrayLike, sources: ArrayLike) -> Array:
    """Return the output that is assigned to each source, or -1 for a source that has none."""
    return assign(_signal_gains(estimates, sources) ** 2)


def assign(power: Array) -> Array:
    """Return the output for each source, or -1, given the power of source j in output i."""
    # Each output goes to one source, so that two copies of a source cannot both score well.
    shares = power / np.maximum(power.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    outputs, sources = linear_sum_assignment(shares, maximize=True)
    assigned = np.full(power.shape[1], -1)
    assigned[sources] = outputs
    return assigned


def gain_matrix(unmixing: ArrayLike, mixing: ArrayLike) -> Array:
    """Return the gain of each source (column) in each output (row)."""
    W, A = _matrix(unmixing, "unmixing"), _matrix(mixing, "mixing")
    if W.shape[1] != A.shape[0]:
        raise InputError(
            f"unmixing {W.shape} must be outputs x channels and mixing {A.shape} channels x "
            "sources, but their channels differ. Is one transposed?"
        )
    return W @ A


def mutual_information_reduction(
    X: ArrayLike, unmixing: ArrayLike, *, beyond_pca: bool = False
) -> float:
    """Return how much mutual information `unmixing` removes from the channels, in bits a sample.

    This needs no truth, so it can rank methods on real recordings (Delorme et al. 2012). It is
    measured from the principal components instead if `beyond_pca`, and always if there are fewer
    components than channels, because channels of lower rank share infinite information.
    """
    X, W = _matrix(X, "X"), _matrix(unmixing, "unmixing")
    if W.shape[1] != X.shape[1] or len(W) > X.shape[1] or len(X) <= X.shape[1]:
        raise InputError(
            f"X {X.shape} must be samples x channels, with more samples than channels, and "
            f"unmixing {W.shape} components x channels. Is one transposed?"
        )
    before = (X - X.mean(axis=0)).T
    if beyond_pca or len(W) < len(before):
        _, axes = np.linalg.eigh(before @ before.T)
        axes = axes[:, -len(W) :]
        before, W = axes.T @ before, W @ axes
    nats = _entropy(before) - _entropy(W @ before) + np.linalg.slogdet(W).logabsdet
    return float(nats / np.log(2))


def _entropy(signals: Array) -> float:
    """Sum the rows' entropies, up to a constant, by Vasicek's estimate from spacings."""
    ordered, gap = np.sort(signals, axis=1), round(signals.shape[1] ** 0.5)
    padded = np.pad(ordered, ((0, 0), (gap // 2, gap // 2)), mode="edge")
    spacings = padded[:, gap:] - padded[:, :-gap]
    ties = 1e-6 * ordered.std(axis=1, keepdims=True)
    return float(np.log(np.maximum(spacings, ties)).mean(axis=1).sum())


def _signal_gains(estimates: ArrayLike, sources: ArrayLike) -> Array:
    """Regress the outputs on the sources, scaled to unit variance."""
    Y, S = _matrix(estimates, "estimates"), _matrix(sources, "sources")
    if len(Y) != len(S) or len(S) <= S.shape[1]:
        raise InputError(
            f"estimates {Y.shape} and sources {S.shape} must both be samples x signals, of the "
            "same length. Is one transposed?"
        )
    S = S - S.mean(axis=0)
    gram = S.T @ S
    norms = np.sqrt(gram.diagonal())
    if not norms.all() or np.linalg.cond(gram := gram / np.outer(norms, norms)) > 1e12:
        raise InputError("A source is constant, or a combination of the others. Leave it out.")
    return np.linalg.solve(gram, S.T @ Y / norms[:, None]).T


def _matched_ratios(power: Array) -> Array:
    outputs = assign(power)
    rows = power[outputs]
    wanted, others = rows.diagonal(), np.where(np.eye(len(rows), dtype=bool), 0, rows).sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.where(wanted > 0, 10 * np.log10(wanted / others), -np.inf)
    return np.where(outputs >= 0, ratios, np.nan)


def _matrix(values: ArrayLike, name: str) -> Array:
    matrix = np.asarray(values, dtype=np.float64)
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"{name} must be a 2-D array, but its shape is {matrix.shape}.")
    if not np.isfinite(matrix).all():
        raise InputError(f"{name} contains NaN or infinity, so it cannot be scored.")
    return matrix
