"""Scores for a separation: against a known mixture, against known sources, or blind."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import linear_sum_assignment

from bss.arrays import Array
from bss.errors import InputError

RESOLUTION = 1e-13  # of a share of energy; it bounds the scores of signals at 130 dB


class Scores(NamedTuple):
    """For each reference: the estimate matched to it, and that estimate's scores in dB."""

    sdr: Array
    sir: Array
    sar: Array
    si_sdr: Array
    outputs: Array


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


def amari_from_signals(estimates: ArrayLike, sources: ArrayLike) -> float:
    """Return `amari_index` for outputs and true sources given as samples x signals."""
    gains = _signal_gains(estimates, sources)
    sizes = np.maximum(np.linalg.norm(gains, axis=1, keepdims=True), np.finfo(float).tiny)
    return amari_index(gains / sizes, np.eye(gains.shape[1]))


def match(estimates: ArrayLike, sources: ArrayLike) -> Array:
    """Return the output that is assigned to each source, or -1 for a source that has none."""
    return assign(_signal_gains(estimates, sources) ** 2)


def assign(power: Array) -> Array:
    """Return the output for each source, or -1, given the power of source j in output i."""
    # Each output goes to one source, so that two copies of a source cannot both score well.
    shares = power / np.maximum(power.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    return _best_outputs(shares)


def bss_eval(estimates: ArrayLike, references: ArrayLike, taps: int = 512) -> Scores:
    """Score estimates against references, both samples x signals, by BSS Eval v3 and SI-SDR.

    What a filter of `taps` taps can make of an estimate's own reference is signal, what filters
    of the other references add is interference, and the rest is artefact. SI-SDR allows only a
    gain. Estimates are matched to references for the best mean SIR.
    """
    Y, S = _matrix(estimates, "estimates"), _matrix(references, "references")
    count = S.shape[1]
    if len(Y) != len(S) or len(S) <= count * taps or Y.shape[1] < count:
        raise InputError(
            f"estimates {Y.shape} and references {S.shape} must both be samples x signals, of the "
            f"same length, over {count * taps} samples, with an estimate for every reference."
        )
    if not (Y.any(axis=0).all() and S.any(axis=0).all()):
        raise InputError("An estimate or a reference is silent, so it has no score. Leave it out.")
    lags = np.arange(taps)
    among, across = _correlations(S, S, taps), _correlations(S, Y, taps)
    if np.linalg.cond(among[0]) > 1e12:
        raise InputError("A reference is a copy or a combination of the others. Leave it out.")
    both_ways = np.concatenate([among, among[:0:-1].swapaxes(1, 2)])
    gram = both_ways[lags[:, None] - lags].transpose(2, 0, 3, 1)  # reference, lag, reference, lag
    across = across.swapaxes(0, 1)
    own = np.array([_explained(gram[k, :, k], across[k]) for k in range(count)])
    total = _explained(gram.reshape(count * taps, -1), across.reshape(count * taps, -1))

    sirs = _decibels(own, total - own)
    outputs = _best_outputs(sirs.T)
    matched = np.arange(count), outputs
    shares = own[matched], total[outputs], across[:, 0][matched] ** 2
    sdr, sar, si_sdr = (_decibels(share, 1 - share) for share in shares)
    return Scores(sdr, sirs[matched], sar, si_sdr, outputs)


def _correlations(S: Array, Y: Array, n_lags: int) -> Array:
    """Return [lag, i, j]: the sum of S[t, i] Y[t + lag, j], for signals of unit energy."""
    size = fft.next_fast_len(32 * n_lags, real=True)
    spectrum = np.zeros((size // 2 + 1, S.shape[1], Y.shape[1]), dtype=complex)
    for start in range(0, len(S), step := size - n_lags):
        early = fft.rfft(S[start : start + step], size, axis=0)
        spectrum += early.conj()[:, :, None] * fft.rfft(Y[start : start + size], size, 0)[:, None]
    energies = np.outer(np.einsum("ti,ti->i", S, S), np.einsum("ti,ti->i", Y, Y))
    return fft.irfft(spectrum, size, axis=0)[:n_lags] / np.sqrt(energies)


def _explained(gram: Array, products: Array) -> Array:
    """Return the energy of signals' projections, given their products with a basis."""
    # Delayed copies of a band-limited reference are dependent, to within rounding.
    factor = cholesky(gram + 10 * RESOLUTION * np.eye(len(gram)), lower=True)
    return (solve_triangular(factor, products, lower=True) ** 2).sum(axis=0)


def _decibels(wanted: Array, unwanted: Array) -> Array:
    return 10 * np.log10(np.maximum(wanted, RESOLUTION) / np.maximum(unwanted, RESOLUTION))


def _best_outputs(merit: Array) -> Array:
    outputs, sources = linear_sum_assignment(merit, maximize=True)
    assigned = np.full(merit.shape[1], -1)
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
