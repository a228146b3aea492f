"""CuPy and PyTorch arrays. All but the simulated kernels are skipped without a GPU."""

import os
import subprocess
import sys

import numpy as np
import pytest

import bss
from bss import simulate
from bss.samples.namespace import to_host

X = (simulate.mixture(6, 70_000, seed=0).X + 3).astype(np.float32)
GLITCHED, PADDED = X.copy(), X.copy()
GLITCHED[12_345, 2], PADDED[:3000] = 5000, 0


@pytest.fixture(params=["cupy", "torch"])
def on_gpu(request):
    library = pytest.importorskip(request.param)
    if not library.cuda.is_available():
        pytest.skip("needs a GPU")
    place = {"device": "cuda"} if request.param == "torch" else {}
    return lambda array: library.asarray(array, **place)


def assert_same_fit(make, data, on_gpu):
    model, reference = make().fit(array := on_gpu(data)), make().fit(data)
    identity = np.eye(len(reference.components_))
    np.testing.assert_allclose(model.components_ @ reference.mixing_, identity, atol=3e-4)
    sources = model.transform(array)
    assert sources.device == model.inverse_transform(sources).device == array.device
    np.testing.assert_allclose(to_host(sources), model.transform(data), atol=1e-2)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "fastica", "density": "exp"},
        {"method": "anica", "density": "cube", "tol": 1e-9},
        {"method": "anica", "solver": "trust-region"},
        {"density": "logcosh", "n_components": 3},
    ],
)
def test_each_method(options, on_gpu):
    assert_same_fit(lambda: bss.ICA(**options), GLITCHED, on_gpu)


@pytest.mark.parametrize(
    "data",
    [
        X.astype(np.float64),
        X.astype(np.float16),
        (300 * X).astype(np.int16),
        np.asfortranarray(X),
        np.column_stack([X, X[:, 0] - X[:, 1]]),
        PADDED,
        X[:300],
    ],
    ids=["float64", "float16", "int16", "by columns", "low rank", "padded", "short"],
)
def test_each_kind_of_data(data, on_gpu):
    assert_same_fit(bss.ICA, data, on_gpu)


def test_the_other_functions(on_gpu):
    waves = simulate.mixture(["sine", "square", "sawtooth"], 5000, seed=0).X
    assert_same_fit(bss.SOBI, waves, on_gpu)
    assert_same_fit(bss.FastICA, X, on_gpu)
    array = on_gpu(waves)
    np.testing.assert_allclose(to_host(bss.whiten(array).data), bss.whiten(waves).data, atol=1e-9)
    assert bss.ICA().partial_fit(array).components_.shape == (3, 3)
    array[777, 1] = np.nan
    with pytest.raises(bss.InputError, match="NaN at row 777, column 1"):
        bss.ICA().fit(array)


SIMULATED = """
import numpy as np
from bss.samples import Rows, cuda, statistics
from bss.separation import densities, fitted_density, grid

cuda.LANES, cuda.SPAN = 4, 32
Y = np.random.default_rng(0).laplace(size=(2, 3, 70)).astype("float32")
fitted = fitted_density.fit_density(Rows(Y[0].T), np.eye(3), 0.1)
for G in (densities.contrast("logcosh").G, fitted.G):
    table = np.ascontiguousarray(np.broadcast_to(G.coefficients, (3, *G.coefficients.shape[1:])))
    ours, plain = (Y.copy(), np.empty_like(Y)), (Y.copy(), np.empty_like(Y))
    sums = cuda.scorer(G.terms, G.piece)(*ours, table)
    np.testing.assert_allclose(sums, statistics._score(*plain, G), atol=1e-4)
    np.testing.assert_allclose(ours, plain, atol=1e-5)
counts = cuda.counter(grid.cell)(Y, grid.N_CELLS)
np.testing.assert_array_equal(counts, statistics._count(Y, grid.N_CELLS, grid.cell))
"""


def test_the_kernels_in_numbas_simulator():
    simulator = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}
    subprocess.run([sys.executable, "-c", SIMULATED], env=simulator, check=True)
