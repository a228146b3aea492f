"""What every estimator that finds an unmixing matrix shares."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from bss.arrays import Array
from bss.errors import InputError
from bss.optim import Outcome
from bss.samples import apply, threads
from bss.separation.result import Unmixing

FLOATS = [np.float64, np.float32]
REMEDIES = {
    Outcome.MAX_ITER: "Raise max_iter, or tol.",
    Outcome.STALLED: "That is as close as rounding allows on these data; raise tol.",
    Outcome.DIVERGED: "Check the data for extreme values, or use the default settings.",
    Outcome.IMPASSE: "Use the default solver, which signs the gradient's two parts separately.",
}


class Unmixer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A fitted linear map from channels to sources, and back."""

    def transform(self, X: ArrayLike) -> Array:
        """Return the sources in X, as samples x components."""
        check_is_fitted(self)
        recording = validate_data(self, X, dtype=FLOATS, reset=False)
        return self._apply(self.components_, recording, self.mean_)

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Mix sources (samples x components) back into channels."""
        check_is_fitted(self)
        sources = check_array(X, dtype=FLOATS)
        if sources.shape[1] != len(self.components_):
            raise InputError(
                f"X has {sources.shape[1]} columns, but there are {len(self.components_)} "
                "components. To remove a component, set its column to zero and keep it."
            )
        with threads(getattr(self, "n_jobs", None), sources.size) as mapper:
            return apply(self.mixing_, sources, sources.dtype, mapper, add=self.mean_)

    def _apply(self, matrix: Array, X: Array, mean: Array) -> Array:
        with threads(getattr(self, "n_jobs", None), X.size) as mapper:
            return apply(matrix, X, X.dtype, mapper, subtract=mean)

    def _validate_for_fit(self, X: ArrayLike) -> Array:
        # The first pass finds non-finite values for free, and integers need no float copy.
        return validate_data(self, X, dtype="numeric", ensure_all_finite=False)

    def _store(self, result: Unmixing, X: Array, tol: float) -> None:
        dtype = np.float32 if X.dtype == np.float32 else np.float64
        self.components_ = result.unmixing.astype(dtype)
        self.mixing_ = result.mixing.astype(dtype)
        self.mean_ = result.mean.astype(dtype)
        self.whitening_ = result.whitening.astype(dtype)
        self.n_iter_ = max(result.n_iter, 1)  # scikit-learn's convention, even for a perfect start
        self.converged_ = result.converged
        self.history_ = result.history
        if not result.converged:
            warnings.warn(
                f"{type(self).__name__} did not converge: it stopped after {result.n_iter} steps "
                f"because {result.outcome.value}, with a gradient of {result.history[-1]:.1e} "
                f"against a tolerance of {tol:.1e}. {REMEDIES[result.outcome]}",
                ConvergenceWarning,
                stacklevel=3,
            )

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def seed_of(random_state: Any) -> int:
    """Turn `random_state` into a seed. None is a fixed one, so that fits repeat by default."""
    if random_state is None:
        return 0
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31 - 1))
