"""EEG: a recording goes in, and the same recording comes out without its artifacts."""

import os

import lazy_loader

# MNE compiles a few helpers with Numba, and fails if it finds no writable folder to cache them in.
os.environ.setdefault("MNE_USE_NUMBA", "false")
# ONNX Runtime, which runs the labelling network, would otherwise report its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
