"""The unmixing of a recording's good EEG channels, and the same thing as MNE's ICA."""

from dataclasses import dataclass, replace
from typing import Any

import mne
import numpy as np

from bss.arrays import Mask, Real
from bss.eeg.channels import Channels
from bss.eeg.numerics import TINY, TINY_FLOAT64
from bss.eeg.preprocessing.preparation import Prepared
from bss.eeg.setup import Setup
from bss.linalg import leading_signs, principal_axes
from bss.separation.methods import separate
from bss.separation.settings import Settings

# Heuristics, set with the benchmarks' recordings and simulations in view.
# Artifacts are far from Gaussian and settle first. Later steps only turn brain noise about.
TOL, MAX_ITER = 1e-3, 100
MAX_COMPONENTS = 64
SAMPLES_PER_WEIGHT = 10  # of the unmixing matrix, which bounds the number of components,
ALWAYS_SUPPORTED = 8  # but not below this

COVARIANCE_SAMPLES = 50_000  # at most
RANK_RTOL = 1e-10  # of the largest variance; the filtered copy is in float32
PROJECTOR_RTOL = 1e-12  # of the largest singular value; the channels' units differ by 1e6 at most


@dataclass(frozen=True, eq=False)
class Decomposition:
    """The independent components of a recording, or of several runs, in their own reference.

    Attributes
    ----------
    unmixing : array, components x channels
        Sources are `unmixing @ volts`, for the channels in `channels.names`.
    mixing : array, channels x components
        Each component's map.
    method : str
    bad_channels : dict of str
        The EEG channels that were left out as bad, with the reason for each.
    """

    channels: Channels
    unmixing: Real
    mixing: Real
    offsets: Real  # zero, unless the recording has offsets that are larger than its EEG
    method: str
    setup: Setup

    @property
    def bad_channels(self) -> dict[str, str]:
        return self.setup.bad_channels

    def holds_most_of(self, pattern: Real) -> Mask:
        """Flag each component that makes up over half of a pattern over the channels."""
        power = max(float(pattern @ pattern), TINY_FLOAT64)
        return (self.unmixing @ pattern) * (pattern @ self.mixing) / power > 0.5

    def to_mne(self, rate: float) -> Any:
        """Return MNE's ICA. It holds nothing of the recording's header but channels and rate."""
        n_components, n_channels = self.unmixing.shape
        scale = np.sqrt(np.sum(self.mixing**2) / n_channels)
        axes, sizes, _ = np.linalg.svd(self.mixing / scale)  # MNE needs a complete basis
        ica = mne.preprocessing.ICA(method="infomax", fit_params={"extended": True}, verbose=False)
        ica.info = mne.create_info(self.channels.names, rate, "eeg")
        ica.info.set_montage(self.channels.montage(), on_missing="ignore", verbose="error")
        ica.ch_names, ica.current_fit = list(self.channels.names), "raw"
        ica.n_components_, ica.reject_, ica.n_iter_ = n_components, None, 0
        ica.pre_whitener_ = np.full((n_channels, 1), scale)
        # The fit saw high-passed data. MNE would add any other mean to such data.
        ica.pca_mean_, ica.pca_components_ = np.zeros(n_channels), axes.T
        ica.pca_explained_variance_ = np.pad(sizes**2, (0, n_channels - n_components))
        ica.unmixing_matrix_ = scale * self.unmixing @ axes[:, :n_components]
        ica.mixing_matrix_ = np.linalg.inv(ica.unmixing_matrix_)
        ica._update_ica_names()
        return ica

    @classmethod
    def from_mne(
        cls, ica: Any, channels: Channels, offsets: Real, method: str, setup: Setup
    ) -> "Decomposition":
        # MNE's own first step holds the scaling and any projectors.
        whitening = ica._pre_whiten(np.eye(len(ica.ch_names)))
        axes = ica.pca_components_[: ica.n_components_]
        unmixing = ica.unmixing_matrix_ @ axes @ whitening
        mixing = np.linalg.pinv(whitening, PROJECTOR_RTOL) @ axes.T @ ica.mixing_matrix_
        return cls(channels, unmixing, mixing, offsets, method, setup)

    def of_unit_sources(self, prepared: Prepared) -> "Decomposition":
        """Scale the components as a fit here does. The labels count on that."""
        sizes = np.maximum(prepared.sources(self.unmixing).std(axis=1), TINY)
        return replace(self, unmixing=self.unmixing / sizes[:, None], mixing=self.mixing * sizes)


def offsets_of(prepared: Prepared, data: Real) -> Real:
    offsets = np.array([data[:, k].mean() for k in prepared.picks])
    return offsets * (np.abs(offsets) >= prepared.X[:, prepared.good].std(axis=1)).any()


def fit(
    prepared: Prepared, data: Real, method: str | None, seed: int, setup: Setup
) -> Decomposition:
    """Fit the filtered copy of `data`, with no more components than it supports."""
    X = prepared.X[:, prepared.good]
    supported = max(int(np.sqrt(X.shape[1] / SAMPLES_PER_WEIGHT)), ALWAYS_SUPPORTED)
    principal = principal_axes(np.cov(X[:, :: 1 + X.shape[1] // COVARIANCE_SAMPLES]))
    rank = min(prepared.rank, principal.rank(rtol=RANK_RTOL))
    axes = principal.leading(min(rank, supported, MAX_COMPONENTS)).axes
    method = method or Settings.method
    reduced = X.T @ axes.astype(X.dtype)
    found = separate(
        reduced,
        method,
        tol=TOL,
        max_iter=MAX_ITER,
        seed=seed,
        reject_outliers=False,
        temporal=False,
        assess=False,
    )
    mixing = axes @ found.mixing
    mixing *= leading_signs(mixing)
    unmixing = np.linalg.pinv(mixing)
    offsets = offsets_of(prepared, data)
    return Decomposition(prepared.channels, unmixing, mixing, offsets, method, setup)
