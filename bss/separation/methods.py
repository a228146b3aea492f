"""A separation by its method's name, for pipelines: the estimators would import scikit-learn."""

from typing import Any

from bss.errors import InputError, option
from bss.separation.ica.fit import ica
from bss.separation.result import Unmixing
from bss.separation.settings import METHODS, Settings
from bss.separation.sobi import sobi

NAMES = (*METHODS, "sobi")
# A pipeline mostly makes one fit in a process. Below this, a second does not foretell more.
COMPILE_FROM = 2_000_000


def separate(X: Any, method: str, **settings: Any) -> Unmixing:
    """Find the sources in X (samples x channels). The keywords are those of `Settings`."""
    if method not in NAMES:
        names = ", ".join(map(repr, NAMES))
        raise InputError(f"{option('method')} must be one of {names}, not {method!r}.")
    settings = {"compile_from": COMPILE_FROM} | settings
    if method == "sobi":
        return sobi(X, Settings(**settings))
    return ica(X, Settings(method=method, **settings))
