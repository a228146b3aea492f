"""Independent vector analysis: one unmixing matrix for each frequency bin.

Spectra are channels x bins x frames. Stacks of small matrices have the bin as their last index, so
that each line of algebra on them is one vector operation.
"""

from bss.separation.iva.auxiva import auxiva, iterates
from bss.separation.iva.bins import Bins
from bss.separation.iva.permutations import align

__all__ = ["Bins", "align", "auxiva", "iterates"]
