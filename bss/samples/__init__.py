"""Passes over data. Storage, precision and threads differ here and nowhere else."""

from bss.samples.base import Samples, outer_sum
from bss.samples.rows import Rows, apply
from bss.samples.statistics import Moments, Nonlinearity, histograms, mean_and_covariance, moments
from bss.samples.threads import threads
from bss.samples.tiles import Tiles

__all__ = [
    "Moments",
    "Nonlinearity",
    "Rows",
    "Samples",
    "Tiles",
    "apply",
    "histograms",
    "mean_and_covariance",
    "moments",
    "outer_sum",
    "threads",
]
