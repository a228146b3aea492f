"""EEG: a recording goes in, and the same recording comes out without its artifacts."""

import os

import lazy_loader

# MNE fails where Numba finds no folder for its cache, as on a read-only install without a home.
if "NUMBA_CACHE_DIR" not in os.environ and not os.access(os.path.expanduser("~"), os.W_OK):  # noqa: PTH111
    os.environ.setdefault("MNE_USE_NUMBA", "false")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
