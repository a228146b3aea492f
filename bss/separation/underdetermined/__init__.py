"""More sources than channels: each point of a spectrogram is shared out by where it comes from.

No fixed filter can do that. Each source has a spatial covariance in each bin, which says how it
reaches the channels, and a variance at each point. `clustering` finds a first share for every
point, and `wiener` turns shares into a filter that changes from point to point.

Spectra are channels x bins x frames. Whatever has a value for each source at each point is
bins x sources x frames, and Hermitian matrices are packed as in `hermitian`, so that every sum over
frames or over sources is one real matrix product.
"""

from bss.separation.underdetermined import clustering, hermitian, wiener
from bss.separation.underdetermined.whitening import Whitening

__all__ = ["Whitening", "clustering", "hermitian", "wiener"]
