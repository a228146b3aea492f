"""Wide and sparse input, where only the leading principal axes are sought."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import PCA

import bss
from bss.metrics import amari_index
from bss.separation.preprocessing.krylov import leading_eigenvectors

pytestmark = pytest.mark.filterwarnings("ignore:.*cannot be told from Gaussian")


def mixture(n_samples, n_features, n_sources=4, noise=0.3):
    rng = np.random.default_rng(0)
    A = rng.standard_normal((n_features, n_sources))
    S = rng.laplace(size=(n_samples, n_sources))
    return S @ A.T + noise * rng.standard_normal((n_samples, n_features)) + 5, A


def sparse_mixture(n_samples, n_features, n_sources=4, density=0.1):
    rng = np.random.default_rng(0)
    S, A = (
        sparse.random_array((size, n_sources), density=density, rng=rng, format="csr")
        for size in (n_samples, n_features)
    )
    noise = sparse.random_array((n_samples, n_features), density=0.01, rng=rng, format="csr")
    return (S @ A.T + 0.05 * noise).tocsr(), A.toarray()


@pytest.mark.parametrize("size", [300, 25, 7])
@pytest.mark.parametrize("rank", [3, 300])
def test_the_leading_eigenvectors_are_found_whatever_the_rank(size, rank):
    axes = np.linalg.qr(np.random.default_rng(1).standard_normal((size, size))).Q
    values = np.where(np.arange(size) < rank, 1 / np.arange(1, size + 1) ** 2, 0)
    found = leading_eigenvectors(lambda V: axes * values @ (axes.T @ V), size, 5, 5)
    np.testing.assert_allclose(found.variances[:5], values[:5], atol=1e-9)
    np.testing.assert_allclose(found.axes.T @ found.axes, np.eye(min(size, 10)), atol=1e-9)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(700, 520), (520, 700)])
def test_the_reduction_is_that_of_exact_pca(shape, order):
    X = np.asarray(mixture(*shape)[0] + 1e6, order=order)
    exact, white = PCA(4, svd_solver="full").fit(X), bss.whiten(X, 4)
    axes = exact.components_.T * np.sign(exact.components_[:, 0])
    np.testing.assert_allclose(
        white.inverse / np.linalg.norm(white.inverse, axis=0), axes, atol=1e-5
    )
    np.testing.assert_allclose(white.data, (X - white.mean) @ white.matrix.T, atol=1e-7)
    model = bss.FastICA(4, random_state=0).fit(X)
    np.testing.assert_allclose(model.mean_, exact.mean_, rtol=1e-12)
    assert model.explained_variance_ratio_.sum() == pytest.approx(
        exact.explained_variance_ratio_.sum()
    )


def test_a_flat_spectrum_loses_little_and_is_whitened_exactly():
    X = np.random.default_rng(0).standard_normal((1000, 600))
    white = bss.whiten(X, 20)
    np.testing.assert_allclose(white.data.T @ white.data / 1000, np.eye(20), atol=1e-10)
    best = np.linalg.eigvalsh(np.cov(X.T, bias=True))[-20:].sum()
    assert np.square(white.inverse).sum() > 0.99 * best


@pytest.mark.parametrize("size", [300, 1e30, 1e200])
def test_glitches_take_no_axis_from_the_sources(size):
    X, A = mixture(3000, 500)
    glitches = [7, 900, 1500, 2222]
    X[glitches] += size * np.random.default_rng(1).standard_normal((4, 500))
    model = bss.ICA(4).fit(X)
    assert model.outliers_.tolist() == glitches
    assert amari_index(model.components_, A) < 0.04
    assert model.explained_variance_ratio_.sum() > 0.98


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_component_is_made_of_rounding(dtype, form):
    X = form(mixture(500, 600, noise=0)[0].astype(dtype))
    with pytest.warns(bss.SeparationWarning, match="has rank 4"):
        assert bss.ICA(6).fit(X).components_.shape == (4, 600)


@pytest.mark.parametrize("shape", [(1200, 500), (2000, 60), (300, 400)])
@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_input_gives_the_answer_of_dense(form, shape):
    X, A = sparse_mixture(*shape)
    ours, dense = (bss.FastICA(4, tol=1e-10, random_state=0).fit(x) for x in (form(X), X.toarray()))
    assert amari_index(ours.components_, A) < 0.06
    np.testing.assert_allclose(ours.transform(form(X)), dense.transform(X.toarray()), atol=1e-3)
    np.testing.assert_allclose(
        ours.explained_variance_ratio_, dense.explained_variance_ratio_, atol=1e-5
    )


@pytest.mark.parametrize("form", ["csr", "csc"])
def test_sparse_input_is_not_made_dense_or_changed(form):
    X, A = sparse_mixture(8000, 6000)
    X = X.asformat(form).astype(np.float32)
    before = X.copy()
    tracemalloc.start()
    model = bss.ICA(4)
    sources = model.fit_transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.25 * 4 * 8000 * 6000
    assert sources.dtype == np.float32
    assert amari_index(model.components_, A) < 0.02
    assert (before != X).nnz == 0
    np.testing.assert_array_equal(bss.ICA(4, n_jobs=3).fit(X).components_, model.components_)


def test_entries_that_are_stored_twice_add_up():
    X, _ = sparse_mixture(700, 600)
    parts = np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr
    twice = sparse.csr_array(parts, shape=X.shape)
    ours, plain = (bss.ICA(4).fit(x).explained_variance_ratio_ for x in (twice, X))
    np.testing.assert_allclose(ours, plain, atol=1e-5)
    assert twice.nnz == 2 * X.nnz


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
def test_a_share_of_the_variance_of_many_features(form):
    X, _ = mixture(800, 700, n_sources=60)
    expected = PCA(0.95, svd_solver="full").fit(X).n_components_
    assert expected > 40
    assert bss.whiten(form(X), 0.95).data.shape == (800, expected)


def test_the_other_entry_points_take_sparse_input():
    X, A = sparse_mixture(2000, 600)
    K, W, S = bss.fastica(X, 4, random_state=0)
    assert amari_index(W @ K, A) < 0.05 and S.shape == (2000, 4)
    with pytest.warns(bss.SeparationWarning, match="autocorrelation"):
        assert bss.SOBI(4).fit_transform(X).shape == (2000, 4)
    assert bss.stability(X, bss.ICA(4), n_runs=2).index.min() > 0.9


@pytest.mark.parametrize("form", ["csr", "csc"])
def test_sparse_refusals(form):
    X = sparse_mixture(500, 600)[0].asformat(form)
    for model in bss.ICA(), bss.ICA("auto"), bss.FastICA():
        with pytest.raises(bss.InputError, match=r"sparse.*n_components"):
            model.fit(X)
    with pytest.raises(bss.InputError, match="constant"):
        bss.ICA(4).fit(0 * X)
    spoilt = X.tolil()
    spoilt[77, 5] = np.nan
    for call in bss.ICA(4).fit, bss.ICA(4).fit(X).transform:
        with pytest.raises(bss.InputError, match="NaN at row 77, column 5"):
            call(spoilt.asformat(form))


@pytest.mark.parametrize("shape", [(600, 700), (450, 900), (800, 300)])
@pytest.mark.parametrize("marker", [-9999, 1e20])
def test_markers_are_left_out_however_large_and_however_few_the_samples(shape, marker):
    rng = np.random.default_rng(0)
    sources = rng.exponential(size=(shape[0], 3))
    clean = sources @ rng.standard_normal((3, shape[1])) + rng.standard_normal(shape)
    spoilt = clean.copy()
    spoilt[[5, 90], [1, 2]] = marker
    model = bss.ICA(3).fit(spoilt)
    assert model.outliers_.tolist() == [5, 90]
    assert bss.metrics.sir_from_signals(model.transform(clean), sources).min() > 15
