"""scikit-learn's FastICA interface, on the engine of `bss.ICA`."""

from dataclasses import fields
from typing import Any, Self

from numpy.typing import ArrayLike

from bss.arrays import Array
from bss.estimators.base import Unmixer
from bss.separation.drop_in import Arguments, Contrast
from bss.separation.settings import Count


class FastICA(Unmixer):
    """A replacement for `sklearn.decomposition.FastICA`, with its arguments and their meanings.

    docs/scikit-learn.md lists every difference in behaviour. For accuracy, prefer `bss.ICA`.

    Parameters
    ----------
    n_components : int, float, "auto" or None
        How many principal components to keep and unmix. None keeps all. There are fewer, with a
        warning, only if the data are singular. A share and `"auto"` are as in `ICA`.
    algorithm : {"parallel", "deflation"}
        Find all sources together, or one after another.
    whiten : {"unit-variance", "arbitrary-variance", False}
        Give the sources unit variance, or unit norm. False takes X to be white already.
    fun : {"logcosh", "exp", "cube"} or callable
        The contrast. A callable takes outputs x samples, and returns the contrast's derivative at
        each, and each row's mean second derivative.
    fun_args : dict or None
        Keywords for a callable, or `{"alpha": a}` for the steepness of log cosh.
    max_iter : int
        The most steps to take; under deflation, for each source.
    tol : float
        The fit ends when a step would turn no component by more than 1 - cos(angle) = `tol`.
    w_init : array, components x components, or None
        The first unmixing of the white data. None is a random one.
    whiten_solver : {"svd", "eigh"}
        Checked, but without effect.
    random_state : int, RandomState, Generator or None
        Chooses the start, which is scikit-learn's for the same seed. None draws a new one from
        NumPy's global state.

    Attributes
    ----------
    components_, mixing_, mean_, whitening_, n_iter_, converged_, history_
        As in `ICA`.
    n_components_, explained_variance_ratio_
        As in `ICA`.

    References
    ----------
    Hyvärinen (1999). Fast and robust fixed-point algorithms for independent component analysis.
    IEEE Transactions on Neural Networks 10(3).

    Ablin, Cardoso and Gramfort (2018). Faster ICA under orthogonal constraint. ICASSP.

    Examples
    --------
    >>> import bss
    >>> X = bss.simulate.mixture(4, 5000, seed=0).X
    >>> bss.FastICA(n_components=3, random_state=0).fit_transform(X).shape
    (5000, 3)
    """

    def __init__(
        self,
        n_components: Count = None,
        *,
        algorithm: str = "parallel",
        whiten: str | bool = "unit-variance",
        fun: Contrast = "logcosh",
        fun_args: dict[str, Any] | None = None,
        max_iter: int = 200,
        tol: float = 1e-4,
        w_init: ArrayLike | None = None,
        whiten_solver: str = "svd",
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.whiten = whiten
        self.fun = fun
        self.fun_args = fun_args
        self.max_iter = max_iter
        self.tol = tol
        self.w_init = w_init
        self.whiten_solver = whiten_solver
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Find the sources.

        Parameters
        ----------
        X : array or sparse matrix, samples x channels
            It is left unchanged.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        recording = self._validate(X, reset=True)
        arguments = self._arguments()
        self._store(arguments.fit(recording), X, recording, arguments.gradient_tol)
        return self

    def _arguments(self) -> Arguments:
        return Arguments(*(getattr(self, field.name) for field in fields(Arguments)))

    def transform(self, X: ArrayLike, copy: bool = True) -> Array:
        """Return the sources in a recording.

        Parameters
        ----------
        X : array, samples x channels
        copy : bool
            Without effect: X is never changed.

        Returns
        -------
        array, samples x components
        """
        return super().transform(X)

    def inverse_transform(self, X: ArrayLike, copy: bool = True) -> Array:
        """Mix sources back into channels.

        Parameters
        ----------
        X : array, samples x components
        copy : bool
            Without effect: X is never changed.

        Returns
        -------
        array, samples x channels
        """
        return super().inverse_transform(X)
