"""Whitened spectra, and the two passes over them that an iteration needs."""

from collections.abc import Sequence

import numpy as np

from bss.arrays import Array

EMPTY = 1e-11  # a dimension with less than this share of the spectra's mean power is rounding error


class Bins:
    """Spectra whitened bin by bin, kept as each frame's outer product z z^H.

    That product is d^2 real numbers. Output powers are linear in them, and so are weighted
    covariances, so each pass is a real matrix product. With `n_dimensions`, only that many
    principal components of each bin are kept.
    """

    def __init__(self, X: Array, n_dimensions: int | None = None) -> None:
        self.size = size = min(n_dimensions or len(X), len(X))
        _, self.n_bins, self.n_frames = X.shape
        Z, self.whitening, self.colouring = _whiten(X, size)
        self._upper = np.triu_indices(size, 1)
        n_pairs = len(self._upper[0])
        self._real, self._imaginary = slice(size, size + n_pairs), slice(size + n_pairs, None)
        self._outer = np.empty((self.n_bins, size**2, self.n_frames), dtype=np.float32)
        for i, z in enumerate(Z):
            conjugate = z.conj()
            self._outer[:, i] = (z * conjugate).real
            for pair in np.flatnonzero(self._upper[1] == i):
                product = Z[self._upper[0][pair]] * conjugate
                self._outer[:, size + pair] = product.real
                self._outer[:, size + n_pairs + pair] = product.imag

    def identity(self) -> Array:
        return np.eye(self.size, dtype=np.complex64)[:, :, None].repeat(self.n_bins, axis=2)

    def powers(self, W: Array, n_sources: int, width: int) -> Array:
        """Return each source's mean power in bands of `width` bins, as bands x sources x frames.

        Row i of W belongs to source i modulo `n_sources`.
        """
        forms = np.zeros((n_sources, self.size**2, self.n_bins), dtype=np.float32)
        for i, w in enumerate(W):
            form, cross = forms[i % n_sources], 2 * w[self._upper[0]] * w[self._upper[1]].conj()
            form[: self.size] += w.real**2 + w.imag**2
            form[self._real] += cross.real
            form[self._imaginary] -= cross.imag
        forms /= width * np.bincount(np.arange(len(W)) % n_sources)[:, None, None]
        by_band = forms.reshape(n_sources, self.size**2, -1, width).transpose(2, 0, 3, 1)
        bands = self._bands(width)
        powers = np.ascontiguousarray(by_band).reshape(len(bands), n_sources, -1) @ bands
        return np.abs(powers, out=powers)  # rounding can make a tiny power negative

    def covariances(self, weights: Array) -> Array:
        """Return the mean of weight times z z^H, for weights shaped as `powers` returns them."""
        n_bands, n_sources, _ = weights.shape
        sums = self._bands(self.n_bins // n_bands) @ weights.swapaxes(1, 2)
        packed = np.ascontiguousarray(sums.reshape(self.n_bins, -1, n_sources).T)
        packed /= self.n_frames
        V = np.empty((n_sources, self.size, self.size, self.n_bins), dtype=np.complex64)
        rows, columns = self._upper
        V[:, rows, columns] = cross = packed[:, self._real] + 1j * packed[:, self._imaginary]
        V[:, columns, rows] = cross.conj()
        # Loading the diagonal keeps V definite in float32, and in a bin that is empty.
        diagonal = packed[:, : self.size]
        loading = 1e-6 * (diagonal.sum(axis=1, keepdims=True) + 1)
        V[:, range(self.size), range(self.size)] = diagonal + loading
        return V

    def mixing(self, W: Array) -> Array:
        """Return the gain of each row's output in each channel, as channels x rows x bins."""
        return multiply(self.colouring, np.ascontiguousarray(np.linalg.inv(W.T).T))

    def images(self, W: Array, channels: Sequence[int]) -> Array:
        """Return the gains, sources x channels x bins, that give source k as `channels[k]` has it.

        They undo the arbitrary scale of each row of W. The images in one channel add up to it.
        """
        mixing, n = self.mixing(W), len(channels)
        images = [multiply(mixing[None, m, k::n], W[k::n]) for k, m in enumerate(channels)]
        return multiply(np.concatenate(images), self.whitening)

    def _bands(self, width: int) -> Array:
        return self._outer.reshape(self.n_bins // width, -1, self.n_frames)


def multiply(A: Array, B: Array) -> Array:
    """Return the matrix product in every bin."""
    product = A[:, 0, None] * B[0]
    for j in range(1, len(B)):
        product += A[:, j, None] * B[j]
    return product


def _whiten(X: Array, size: int) -> tuple[Array, Array, Array]:
    """Return white spectra, the matrices that make them, and those that lead back."""
    n_channels, n_bins, n_frames = X.shape
    Z = X.astype(np.complex64, order="C")
    if size < n_channels:
        by_bin = Z.swapaxes(0, 1)
        axes = np.linalg.eigh(by_bin @ by_bin.conj().swapaxes(1, 2)).eigenvectors[:, :, ::-1]
        there = np.ascontiguousarray(axes[:, :, :size].T.conj(), dtype=np.complex64)
        Z = multiply(there[..., None], Z[:, None])[:, 0]
    else:
        there = np.eye(size, dtype=np.complex64)[:, :, None].repeat(n_bins, axis=2)
    back = there.conj().swapaxes(0, 1).copy()
    floor = EMPTY * np.vdot(Z, Z).real / Z.size + np.finfo(np.float32).tiny
    # Gram-Schmidt on the frames themselves, because a covariance would square the condition.
    for i in range(size):
        for j in range(i):
            share = np.vecdot(Z[j], Z[i]) / n_frames
            Z[i] -= share[:, None] * Z[j]
            there[i] -= share * there[j]
            back[:, j] += share * back[:, i]
        scale = 1 / np.sqrt(np.vecdot(Z[i], Z[i]).real / n_frames + floor)
        Z[i] *= scale[:, None]
        there[i] *= scale
        back[:, i] /= scale
    return Z, there, back
