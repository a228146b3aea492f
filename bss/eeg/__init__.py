"""EEG: a recording goes in, and the same recording comes out without its artifacts."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
