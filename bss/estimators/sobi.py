"""The SOBI estimator."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bss.errors import InputError
from bss.estimators.base import Unmixer
from bss.optim import Progress
from bss.progress import fit_progress
from bss.separation.settings import Count, Settings
from bss.separation.sobi import sobi, warn_if_similar


class SOBI(Unmixer):
    """Second-order blind identification: joint diagonalisation of lagged covariances.

    It separates sources whose spectra differ, Gaussian ones included. Components are scaled,
    ordered and signed as in `ICA`. The fit draws no random numbers.

    Parameters
    ----------
    n_components : int, float, "auto" or None
        How many principal components to keep and unmix; None keeps the data's rank. A share and
        `"auto"` are as in `ICA`.
    lags : int, list of int or None
        In samples: 1 to `lags`, or those listed. None takes 17 lags from 1 to 100, and longer ones
        if two sources are slower than that, but none beyond a twentieth of the recording.
    orthogonal : bool
        True rotates the white data, on O(d). False searches Sl(d), where lag 0 is one matrix
        among the others, so that noise in the channels biases the answer less.
    tol : float
        The fit ends when no pair of outputs has a larger gradient, in the Hessian's norm.
    max_iter : int
    reject_outliers : bool
        Whether to leave gross outliers out of the fit. They are transformed like any sample.
    progress : bool or callable
        True shows progress on standard error. A callable gets the step and the gradient.

    Attributes
    ----------
    components_, mixing_, mean_, whitening_, n_iter_, converged_, history_, sir_, outliers_
        As in `ICA`.
    n_components_, explained_variance_ratio_, n_rounding_
        As in `ICA`.
    lags_ : array
        The lags that were used.

    References
    ----------
    Belouchrani, Abed-Meraim, Cardoso and Moulines (1997). A blind source separation technique using
    second-order statistics. IEEE Transactions on Signal Processing 45(2).

    Examples
    --------
    >>> import bss
    >>> import numpy as np
    >>> tones = np.sin(np.outer(np.arange(2000), [0.05, 0.31]))
    >>> sources = bss.SOBI().fit_transform(tones @ [[1, 2], [3, 1]])
    >>> bool(bss.metrics.sir_from_signals(sources, tones).min() > 30)
    True
    """

    def __init__(
        self,
        n_components: Count = None,
        *,
        lags: int | Sequence[int] | None = None,
        orthogonal: bool = True,
        tol: float = 1e-7,
        max_iter: int = 2000,
        reject_outliers: bool = True,
        progress: bool | Progress = False,
    ) -> None:
        self.n_components = n_components
        self.lags = lags
        self.orthogonal = orthogonal
        self.tol = tol
        self.max_iter = max_iter
        self.reject_outliers = reject_outliers
        self.progress = progress

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Find the sources.

        Parameters
        ----------
        X : array or sparse matrix, samples x channels
            In the order of time. It is left unchanged.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        recording = self._validate(X, reset=True)
        if not isinstance(self.orthogonal, bool | np.bool_):
            raise InputError(f"orthogonal must be True or False, not {self.orthogonal!r}.")
        with fit_progress(self.progress, self.tol) as progress:
            settings = Settings(
                self.n_components,
                tol=self.tol,
                max_iter=self.max_iter,
                reject_outliers=self.reject_outliers,
                progress=progress,
            )
            result = sobi(recording, settings, self.lags, self.orthogonal)
        self.lags_ = result.lags
        self.sir_, self.outliers_ = np.asarray(result.sir), result.outliers
        self._store(result, X, recording, self.tol)
        warn_if_similar(result)
        return self
