"""CuPy and PyTorch arrays. Without a GPU, CuPy is skipped and PyTorch uses the processor."""

from functools import partial

import numpy as np
import pytest
from scipy.signal import lfilter

import bss
from bss import simulate
from bss.samples import Rows, moments, sizes
from bss.samples.namespace import to_host
from bss.samples.stores import device
from bss.separation.ica.contrasts import contrast
from bss.separation.ica.scores import LEAST_BLUR, fit_density

X = (simulate.mixture(6, 70_000, seed=0).X + 3).astype(np.float32)
GLITCHED, PADDED = X.copy(), X.copy()
GLITCHED[12_345, 2], PADDED[:3000] = 5000, 0
COLOURED = [
    lfilter([1], [1, -pole], source)
    for pole, source in zip([0.9, 0.5, -0.4, 0], simulate.sources(4, 50_000, seed=1).T, strict=True)
]
SERIES = simulate.mix(np.transpose(COLOURED), seed=1).X.astype(np.float32)


@pytest.fixture(params=["cupy", "torch"])
def on_gpu(request):
    library = pytest.importorskip(request.param)
    if request.param == "torch":
        return partial(library.asarray, device="cuda" if library.cuda.is_available() else "cpu")
    if not library.cuda.is_available():
        pytest.skip("needs a GPU")
    return library.asarray


def assert_same_fit(make, data, on_gpu):
    model, reference = make().fit(array := on_gpu(data)), make().fit(data)
    identity = np.eye(len(reference.components_))
    np.testing.assert_allclose(model.components_ @ reference.mixing_, identity, atol=3e-4)
    sources = model.transform(array)
    assert sources.device == model.inverse_transform(sources).device == array.device
    np.testing.assert_allclose(to_host(sources), model.transform(data), atol=1e-2)
    return model


@pytest.fixture
def small_blocks(monkeypatch):
    """Treat a small array as a large one: in several blocks."""
    for module in (sizes, device):
        monkeypatch.setattr(module, "DEVICE_VALUES", 60_000)


@pytest.fixture
def tf32():
    """Let PyTorch round the factors of float32 products. Without a GPU, that is imitated."""
    torch = pytest.importorskip("torch")

    class Rounding(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if "matmul" in function.__name__ and args[0].dtype == torch.float32:
                args = [((x.view(torch.int32) + 4096) & -8192).view(torch.float32) for x in args]
            return function(*args, **kwargs or {})

    if torch.cuda.is_available():
        torch.set_float32_matmul_precision("high")
        yield partial(torch.asarray, device="cuda")
        assert torch.get_float32_matmul_precision() == "high"
        torch.set_float32_matmul_precision("highest")
    else:
        with Rounding():
            yield torch.asarray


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
@pytest.mark.filterwarnings("ignore:.*more sources than components")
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
        X[:1000],
    ],
    ids=["float64", "float16", "int16", "by columns", "low rank", "padded", "short"],
)
def test_each_kind_of_data(data, on_gpu):
    assert_same_fit(bss.ICA, data, on_gpu)


@pytest.mark.usefixtures("small_blocks")
def test_an_array_of_many_blocks(on_gpu):
    assert list(assert_same_fit(bss.ICA, GLITCHED, on_gpu).outliers_) == [12_345]


@pytest.mark.usefixtures("small_blocks")
def test_a_time_series_of_many_blocks(on_gpu):
    spoilt = SERIES.copy()
    spoilt[20_000, 1] = 5000
    assert assert_same_fit(bss.ICA, spoilt, on_gpu).temporal_
    assert_same_fit(bss.SOBI, spoilt, on_gpu)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("density", ["auto", "logcosh", "exp", "cube"])
def test_a_pass_in_float32_agrees_with_one_in_float64(density, on_gpu):
    _, mean, matrix, _ = bss.whiten(X)
    exact, W = Rows(X).seen_as(mean, matrix), np.eye(6)[:5]
    G = (fit_density(exact, W, LEAST_BLUR) if density == "auto" else contrast(density)).G
    found = moments(Rows(on_gpu(X)).seen_as(mean, matrix).tiled(), W, G, with_hyy=True)
    for means, wanted in zip(found, moments(exact, W, G, with_hyy=True), strict=True):
        np.testing.assert_allclose(means, wanted, atol=1e-5)


@pytest.mark.usefixtures("small_blocks")
def test_a_stream_of_the_callers_own_gives_the_same_fit():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    expected = bss.ICA().fit(tensor := torch.asarray(X, device="cuda")).components_
    with torch.cuda.stream(torch.cuda.Stream()):
        assert np.array_equal(bss.ICA().fit(tensor).components_, expected)


@pytest.mark.parametrize("data", [X, SERIES], ids=["independent rows", "time series"])
def test_tf32_does_not_lower_the_precision(data, tf32):
    model = assert_same_fit(bss.ICA, data, tf32)
    sources = to_host(model.transform(tf32(data)))
    assert sources.dtype == np.float32
    np.testing.assert_allclose(sources, model.transform(data), atol=2e-5)


def test_the_other_functions(on_gpu):
    waves = simulate.mixture(["sine", "square", "sawtooth"], 5000, seed=0).X
    assert_same_fit(bss.SOBI, waves, on_gpu)
    assert_same_fit(partial(bss.FastICA, random_state=0), X, on_gpu)
    array = on_gpu(waves)
    np.testing.assert_allclose(to_host(bss.whiten(array).data), bss.whiten(waves).data, atol=1e-9)
    assert bss.ICA().partial_fit(array).components_.shape == (3, 3)
    array[777, 1] = np.nan
    with pytest.raises(bss.InputError, match="NaN at row 777, column 1"):
        bss.ICA().fit(array)


def test_a_contrast_of_ones_own_gets_numpy_arrays(on_gpu):
    def fun(y):
        return np.tanh(y), (1 - np.tanh(y) ** 2).mean(axis=-1)

    assert_same_fit(lambda: bss.FastICA(fun=fun, random_state=0), X, on_gpu)


def test_bfloat16_is_taken_as_float32():
    torch = pytest.importorskip("torch")
    coarse = torch.asarray(X).bfloat16()
    assert torch.equal(bss.ICA().fit_transform(coarse), bss.ICA().fit_transform(coarse.float()))


def test_autocast_does_not_lower_the_precision():
    torch = pytest.importorskip("torch")
    kind = "cuda" if torch.cuda.is_available() else "cpu"
    expected = bss.ICA().fit_transform(tensor := torch.asarray(X, device=kind))
    with torch.autocast(kind):
        assert torch.equal(bss.ICA().fit_transform(tensor), expected)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("make", [bss.ICA, partial(bss.FastICA, random_state=0)])
def test_jax_arrays_are_taken_as_numpy_arrays(make, dtype):
    array = pytest.importorskip("jax.numpy").asarray(X, dtype)
    expected = make().fit_transform(np.asarray(array, np.float32))
    assert np.array_equal(make().fit_transform(array), expected)
