"""Scores for a separation: against a known mixture, against known sources, or blind."""

from bss.metrics.distortion import Scores, bss_eval
from bss.metrics.gains import (
    amari_from_signals,
    amari_index,
    gain_matrix,
    match,
    sir,
    sir_from_signals,
)
from bss.metrics.information import mutual_information_reduction
from bss.metrics.matching import assign

__all__ = [
    "Scores",
    "amari_from_signals",
    "amari_index",
    "assign",
    "bss_eval",
    "gain_matrix",
    "match",
    "mutual_information_reduction",
    "sir",
    "sir_from_signals",
]
