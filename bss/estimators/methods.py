"""The estimator behind each method name that the pipelines and commands accept."""

from bss.estimators.ica import ICA
from bss.estimators.sobi import SOBI


def estimator_for(
    method: str | None, n_components: int | None = None, *, progress: bool = False
) -> ICA | SOBI:
    """Return an unfitted estimator. None stands for the default method."""
    if method == "sobi":
        return SOBI(n_components, progress=progress)
    return ICA(n_components, method=method or ICA().method, progress=progress)
