"""The estimator behind each method name that the pipelines and commands accept."""

from bss.estimators.ica import ICA


def estimator_for(
    method: str | None, n_components: int | None = None, *, progress: bool = False
) -> ICA:
    """Return an unfitted estimator. None stands for the default method."""
    return ICA(n_components, method=method or ICA().method, progress=progress)
