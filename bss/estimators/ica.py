"""The ICA estimator."""

from typing import Any, Self

from numpy.typing import ArrayLike

from bss.estimators.base import Unmixer, seed_of
from bss.optim import Progress
from bss.progress import fit_progress
from bss.separation.ica import ica, warn_if_unidentifiable
from bss.separation.settings import Settings


class ICA(Unmixer):
    """Independent component analysis.

    Components have unit variance, come in order of explained variance, and have their largest
    mixing weight positive.

    Parameters
    ----------
    n_components : int or None
        How many sources to find; None finds as many as the data's rank. The parallel methods keep
        that many principal components. `"fastica"` extracts that many sources from all of them.
    method : {"natural-gradient", "anica", "fastica"}
        Maximum likelihood on Gl(d); parallel ANICA on O(d), whose outputs are uncorrelated; or
        one-unit FastICA on the sphere, with deflation.
    density : {"auto", "logcosh", "exp", "cube"}
        `"auto"` fits a score function to each source. The others are fixed contrasts.
    a : float
        The steepness of the contrast log cosh(a y) / a.
    solver : {"lbfgs", "plain", "trust-region", "fiori"}
        Preconditioned L-BFGS; the method's textbook iteration; exact Newton in a trust region,
        for `"anica"`; or Fiori's sign rule, for `"natural-gradient"`, which can end in an impasse.
    tol : float
        The fit ends when no entry of the relative gradient is larger.
    max_iter : int
        The most steps to take; for `"fastica"`, for each source.
    reject_outliers : bool
        Whether to leave gross outliers out of the fit. They are transformed like any sample.
    n_jobs : int or None
        Threads. None takes as many as BLAS would, -1 one per core. The result is the same.
    progress : bool or callable
        True shows progress on standard error. A callable gets the step and the gradient.
    random_state : int, RandomState, Generator or None
        Chooses the start. None is a fixed start, so that fits repeat.

    Attributes
    ----------
    components_ : array, components x channels
        The unmixing matrix, whitening included.
    mixing_ : array, channels x components
    mean_ : array, channels
    whitening_ : array, dimensions x channels
    n_iter_ : int
        Steps taken; for `"fastica"`, the most that any source took.
    converged_ : bool
    history_ : array
        The largest entry of the gradient, at the start and after each step.
    sir_ : array, components
        A blind estimate of each component's signal-to-interference ratio, in dB.
    outliers_ : array
        The rows that were left out of the fit.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        method: str = Settings.method,
        density: str = "auto",
        a: float = Settings.a,
        solver: str = Settings.solver,
        tol: float = Settings.tol,
        max_iter: int = Settings.max_iter,
        reject_outliers: bool = Settings.reject_outliers,
        n_jobs: int | None = None,
        progress: bool | Progress = False,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.density = density
        self.a = a
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.reject_outliers = reject_outliers
        self.n_jobs = n_jobs
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Find the sources in X, an array of samples x channels, which is left unchanged."""
        recording = self._validate_for_fit(X)
        with fit_progress(self.progress, self.tol) as progress:
            result = ica(recording, self._settings(progress))
        self.sir_, self.outliers_ = result.sir, result.outliers
        self._store(result, recording, self.tol)
        warn_if_unidentifiable(result)
        return self

    def _settings(self, progress: Progress | None = None) -> Settings:
        return Settings(
            n_components=self.n_components,
            method=self.method,
            density=self.density,
            a=self.a,
            solver=self.solver,
            tol=self.tol,
            max_iter=self.max_iter,
            reject_outliers=self.reject_outliers,
            n_jobs=self.n_jobs,
            seed=seed_of(self.random_state),
            progress=progress,
        )
