"""CuPy and PyTorch arrays on an NVIDIA GPU, beside the same machine's processor."""

import cupy
import numpy as np
import torch

import bss
from benchmarks.tools import fastest, table, timed
from bss import simulate
from bss.manifolds import Orthogonal
from bss.metrics import amari_index
from bss.samples import Rows, moments
from bss.separation.densities import contrast
from bss.separation.fitted_density import LEAST_BLUR, fit_density

LIBRARIES = {"CuPy": cupy.asarray, "PyTorch": torch.asarray}
SIZES = [(32, 300_000), (64, 20_000_000), (256, 2_000_000)]


def mixture(d, n):
    """Return Laplace and uniform sources, mixed on the device, and the mixing matrix."""
    torch.manual_seed(2027)
    S = torch.rand(n, d, device="cuda") * 12**0.5 - 3**0.5
    S[:, ::2] = S[:, ::2].sign() * torch.empty_like(S[:, ::2]).exponential_(2**0.5)
    A = simulate.mixing_matrix(d, seed=2027)
    return S @ torch.asarray(A.T, dtype=S.dtype, device=S.device), A


def finished(call):
    """Return a call that also waits for the device."""
    return lambda: (call(), torch.cuda.synchronize())


def _limit(X):
    """Return the seconds of a pass's two products, or of reading X once, whichever is slower."""
    d, Z = X.shape[1], X.T.contiguous()
    W = torch.randn(d, d, device=Z.device)
    tiled = Z[:, : len(X) // 4096 * 4096].reshape(d, -1, 4096).permute(1, 0, 2).contiguous()
    products = [lambda: W @ Z @ Z.T, lambda: (W @ tiled @ tiled.mT).sum(0)]
    return max(min(fastest(finished(call)) for call in products), fastest(finished(Z.sum)))


def _rows(d, n):
    X, A = mixture(d, n)
    limit, W = _limit(X), Orthogonal(d).random_point(0)
    host = X.cpu().numpy()
    bss.ICA().fit(host[:20_000])  # compiles
    host_seconds, reference = timed(bss.ICA().fit, host)
    for name, convert in LIBRARIES.items():
        array = convert(X)
        model = bss.ICA().fit(array)
        seconds = fastest(lambda array=array: bss.ICA().fit(array), 2)
        tiles = Rows(array).seen_as(model.mean_, model.components_).tiled()
        passes = [
            fastest(lambda tiles=tiles, G=density.G: moments(tiles, W, G))
            for density in (contrast("logcosh"), fit_density(tiles, W, LEAST_BLUR))
        ]
        difference = np.abs(model.components_ @ reference.mixing_ - np.eye(d)).max()
        yield (
            f"{d} x {n:,}",
            name,
            1e3 * limit,
            *(each / limit for each in passes),
            seconds,
            host_seconds / seconds,
            float(difference),
            amari_index(model.components_, A),
        )


def main():
    header = [
        "size",
        "library",
        "limit, ms",
        "log cosh / limit",
        "fitted / limit",
        "fit, s",
        "times faster than the processor",
        "difference",
        "Amari index",
    ]
    table(torch.cuda.get_device_name(), header, (row for size in SIZES for row in _rows(*size)))
