"""What every estimator that finds an unmixing matrix shares."""

from copy import copy
from math import prod
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from bss.arrays import Real
from bss.casts import refuse_masked
from bss.errors import InputError
from bss.host import in_turn
from bss.samples import Affine, threads
from bss.samples.stores import is_external
from bss.samples.writing import write_rows
from bss.separation.preprocessing.whitening import warn_if_rounding
from bss.separation.result import Unmixing, stored_type, warn_if_unconverged
from bss.separation.validation import as_rows


class Unmixer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A fitted linear map from channels to sources, and back."""

    def transform(self, X: Any, out: Any = None) -> Any:
        """Return the sources in a recording.

        Parameters
        ----------
        X : array or sparse matrix, samples x channels
        out : path, array or None
            For sources too large for memory: a new NPY file, or an array on disk, to take them
            block by block.

        Returns
        -------
        array, samples x components
            A Dask array gives a lazy one, and a GPU array one on its device.
        """
        check_is_fitted(self)
        X = self._validate(X, reset=False)
        return self._apply(Affine(self.components_, subtract=self.mean_), X, out)

    def inverse_transform(self, X: Any, out: Any = None) -> Any:
        """Mix sources back into channels.

        Parameters
        ----------
        X : array, samples x components
            To remove a component, set its column to zero.
        out : path, array or None
            As in `transform`.

        Returns
        -------
        array, samples x channels
        """
        check_is_fitted(self)
        if not _is_plain(X):
            refuse_masked(X, "X")
            with in_turn:
                X = as_rows(X if is_external(X) else check_array(X, ensure_all_finite=False))
        if X.shape[1] != len(self.components_):
            raise InputError(
                f"X has {X.shape[1]} columns, but there are {len(self.components_)} "
                "components. To remove a component, set its column to zero and keep it."
            )
        return self._apply(Affine(self.mixing_, add=self.mean_), X, out)

    def _apply(self, affine: Affine, X: Any, out: Any) -> Any:
        with threads(getattr(self, "n_jobs", None), prod(X.shape)) as mapper:
            return affine(X, mapper) if out is None else write_rows(affine, X, out, mapper)

    def _validate(self, X: Any, *, reset: bool) -> Any:
        """Return X as rows, checked against the fit unless `reset`. Nothing is recorded."""
        if _is_plain(X):
            if reset or (X.shape[1] == self.n_features_in_ and not self._has_names):
                return X
        elif is_external(X) or np.ma.isMaskedArray(X):
            return validate_data(copy(self), as_rows(X), reset=reset, skip_check_array=True)
        # The first pass finds non-finite values for free, and integers need no float copy.
        refuse_masked(X, "X")
        with in_turn:
            return validate_data(
                copy(self),
                X,
                reset=reset,
                accept_sparse=["csr", "csc"],
                dtype="numeric",
                ensure_all_finite=False,
            )

    @property
    def _has_names(self) -> bool:
        return hasattr(self, "feature_names_in_")

    def _store_channels(self, X: Any, recording: Any) -> None:
        """Record the channels of X, which `_validate` turned into `recording`."""
        if X is not recording or self._has_names:
            validate_data(self, X if hasattr(X, "columns") else recording, skip_check_array=True)
        self.n_features_in_ = int(recording.shape[1])

    def _store_matrices(self, X: Any, *matrices: Real) -> None:
        dtype = stored_type(X)
        self.components_, self.mixing_, self.mean_, self.whitening_ = (
            matrix.astype(dtype) for matrix in matrices
        )
        self.n_components_ = len(self.components_)

    def _store(self, result: Unmixing, X: Any, recording: Any, tol: float) -> None:
        self._store_channels(X, recording)
        self._store_matrices(
            recording, result.unmixing, result.mixing, result.mean, result.whitening
        )
        self.explained_variance_ratio_ = result.explained_variance_ratio
        self.n_iter_ = max(result.n_iter, 1)  # scikit-learn's convention, even for a perfect start
        self.converged_ = result.converged
        self.history_ = result.history
        self.n_rounding_ = result.n_rounding
        warn_if_rounding(len(result.unmixing), result.n_rounding)
        warn_if_unconverged(result, type(self).__name__, tol, stacklevel=4)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = True
        return tags


def _is_plain(X: Any) -> bool:
    """Whether X can skip scikit-learn's checks, which take longer than a small fit's passes."""
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind == "f"


def seed_of(random_state: Any) -> int:
    """Turn `random_state` into a seed. None is a fixed one, so that fits repeat by default."""
    if random_state is None:
        return 0
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31 - 1))
