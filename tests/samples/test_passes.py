import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bss
from bss import simulate
from bss.samples import Affine, Rows, mean_and_covariance, moments
from bss.samples.kernels import loading
from bss.separation.ica import grid
from bss.separation.ica.contrasts import contrast
from bss.separation.ica.scores import fit_density


@pytest.fixture
def compiled(monkeypatch):
    monkeypatch.setattr(loading, "BREAK_EVEN", 0)


@pytest.mark.usefixtures("compiled")
@pytest.mark.parametrize("name", ["logcosh", "exp", "cube", "fitted"])
@pytest.mark.parametrize(("d", "n", "k"), [(3, 50_001, 3), (40, 9_999, 40), (40, 9_999, 1)])
def test_compiled_float32_passes_agree_with_float64(name, d, n, k):
    rows = Rows(simulate.sources(["laplace"] * d, n, seed=0))
    W = np.linalg.qr(np.random.default_rng(0).standard_normal((d, d))).Q[:k]
    G = (fit_density(rows, W, 0.03) if name == "fitted" else contrast(name, a=1.7)).G
    exact, fast = (moments(samples, W, G, with_hyy=True) for samples in (rows, rows.tiled()))
    for got, wanted, error in zip(fast, exact, (1e-6, 1e-4, 1e-6, 1e-4), strict=True):
        np.testing.assert_allclose(got, wanted, atol=error * max(1, np.abs(wanted).max()))
    np.testing.assert_allclose(
        grid.histograms_of(rows.tiled(), W), grid.histograms_of(rows, W), atol=3 / n
    )


@pytest.mark.parametrize("density", ["auto", "logcosh", "exp", "cube"])
@pytest.mark.parametrize("kinds", [6, ["sine", "sawtooth", "laplace"]])
def test_numpy_and_the_compiled_loops_give_the_same_bits(monkeypatch, density, kinds):
    X, fits = simulate.mixture(kinds, 9000, seed=0).X, []
    monkeypatch.setattr(loading, "_lost", 0)
    for break_even in (np.inf, 0):
        monkeypatch.setattr(loading, "BREAK_EVEN", break_even)
        fits.append(bss.ICA(density=density, a=1.3).fit(X))
    for name in ("components_", "history_", "sir_"):
        np.testing.assert_array_equal(*(getattr(fit, name) for fit in fits))


@given(st.floats(allow_nan=False, allow_infinity=False, width=32))
def test_every_finite_value_has_a_cell(y):
    (cell,) = grid.cell(np.float32([y]))
    assert 0 <= cell < grid.N_CELLS
    assert abs(y) > 100 or grid.EDGES[cell] - 1e-2 <= y <= grid.EDGES[cell + 1] + 1e-2


@given(st.sets(st.integers(0, 99_999), max_size=6), st.booleans())
def test_rows_that_are_left_out_are_not_seen(left_out, run):
    left_out = np.array(sorted(left_out | set(range(30_000 * run))), dtype=int)
    X = np.arange(100_000.0)[:, None] + np.arange(8)
    rows, kept = Rows(X).without(left_out), np.delete(X, left_out, axis=0)
    np.testing.assert_allclose(mean_and_covariance(rows)[0], kept.mean(axis=0))
    found, values = rows.exceeding(lambda Z: Z[:, 0] % 7, 5.5)
    np.testing.assert_array_equal(found, kept[kept[:, 0] % 7 == 6, 0])
    assert (values == 6).all()
    assert rows.thinned(2).average(lambda Z: (np.array(Z.shape[2]),))[0] == 1
    assert not np.isin(rows.draw(5000)[0], left_out).any()


def test_thinning_does_not_alias_a_periodic_source():
    X = np.column_stack(
        [np.tile([1.0, 1, -1, -1], 50_000), np.random.default_rng(0).normal(size=200_000)]
    )
    thin = Rows(X).thinned(1).tiled()
    assert thin.n_samples == pytest.approx(50_000, rel=0.01)
    np.testing.assert_allclose(mean_and_covariance(thin)[1], np.eye(2), atol=0.02)


@pytest.mark.parametrize("d", [3, 20])
def test_affine_maps(d):
    rng = np.random.default_rng(0)
    X, M, before, after = rng.random((200_000, d)), rng.random((2, d)), rng.random(d), rng.random(2)
    np.testing.assert_allclose(Affine(M, before, after)(X), (X - before) @ M.T + after, atol=1e-13)


@pytest.mark.usefixtures("compiled")
def test_compiled_loops_stay_inside_their_tables_whatever_the_values():
    rows, W = Rows(simulate.sources(["laplace"] * 2, 60_000, seed=0)), np.full((2, 2), np.nan)
    assert grid.histograms_of(rows.tiled(), W).sum() == pytest.approx(2)
    assert np.isnan(moments(rows.tiled(), W, fit_density(rows, np.eye(2), 0.03).G).gz).all()
