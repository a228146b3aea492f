from itertools import islice

import numpy as np
import pytest

from bss.separation.underdetermined import Whitening, clustering, hermitian, wiener

BINS, FRAMES = 4, 600

pytestmark = pytest.mark.parametrize("d", [2, 3, 5])


def gaussian(rng, *shape):
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)).astype(np.complex64)


def definite(rng, d):
    roots = gaussian(rng, BINS, 3, d, 3 * d)
    return roots @ roots.conj().mT


def take_turns(d):
    """Return white spectra of d + 1 sources that sound one at a time, and whose each frame is."""
    rng = np.random.default_rng(d)
    owners = rng.integers(d + 1, size=FRAMES)
    X = gaussian(rng, d, BINS, d + 1)[..., owners] * gaussian(rng, BINS, FRAMES)
    X += 0.01 * gaussian(rng, *X.shape)
    return Whitening.of(X)(X), owners


def test_packed_algebra_agrees_with_numpy(d):
    rng = np.random.default_rng(0)
    A, B, Z = definite(rng, d), definite(rng, d), gaussian(rng, d, BINS, 3)
    a, b, z = hermitian.pack(A), hermitian.pack(B), Z.transpose(1, 2, 0)[..., None]
    inverses, determinants = hermitian.inverse(a)
    R = hermitian.unpack(hermitian.riccati(a, b))
    for found, expected in (
        (hermitian.unpack(inverses), np.linalg.inv(A)),
        (determinants[:, 0], np.linalg.det(A).real),
        (hermitian.unpack(hermitian.outer(Z)), z @ z.conj().mT),
        (hermitian.times(a, Z).transpose(1, 2, 0), (A @ z)[..., 0]),
        (hermitian.traces_of_products(a, b), np.einsum("fkij,ftji->fkt", A, B).real),
        (hermitian.unpack(hermitian.sandwich(a, b)), A @ B @ A),
        (R @ A @ R, B),
    ):
        np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())
    assert np.linalg.eigvalsh(R).min() > 0


def test_whitening_makes_each_bin_white_and_can_be_undone(d):
    rng = np.random.default_rng(1)
    X = (gaussian(rng, BINS, d, 2 * d) @ gaussian(rng, BINS, 2 * d, FRAMES)).swapaxes(0, 1)
    whitening = Whitening.of(X)
    Z = whitening(X).swapaxes(0, 1)
    assert np.abs(Z @ Z.conj().mT / FRAMES - np.eye(d)).max() < 1e-3
    np.testing.assert_allclose(whitening.colouring @ Z, X.swapaxes(0, 1), atol=1e-4)


def test_clustering_sharpens_a_hint_and_then_needs_none(d):
    Z, owners = take_turns(d)
    U, pooling = clustering.directions(Z), np.ones((1, 1), dtype=np.float32)
    hint = np.tile(1 + 0.5 * np.eye(d + 1, dtype=np.float32)[:, owners], (BINS, 1, 1))
    steps = clustering.iterates(U, clustering.shapes_of(U, hint), pooling, weights=np.ones(1))
    learnt = next(islice(steps, 20, None))
    kept = next(islice(clustering.iterates(U, learnt.point, pooling), 5, None))
    assert kept.point is learnt.point
    for clusters in learnt, kept:
        assert clusters.shares[:, owners, np.arange(FRAMES)].mean() > 0.99


def test_the_wiener_steps_raise_the_likelihood_and_the_images_add_up(d):
    Z, owners = take_turns(d)
    shares = np.tile(0.2 + np.eye(d + 1, dtype=np.float32)[:, owners], (BINS, 1, 1))
    steps = wiener.iterates(Z, wiener.first_covariances(Z, shares), shares, neighbours=0)
    models, costs = list(islice(steps, 4)), []
    for model in models:
        C = hermitian.unpack(model.point @ model.variances).astype(complex)
        z = Z.transpose(1, 2, 0)[..., None]
        forms = (z.conj().mT @ np.linalg.solve(C, z)).real
        costs.append(forms.mean() + np.linalg.slogdet(C).logabsdet.mean())
    assert (np.diff(costs) < 0).all()
    first_channel = np.tile(np.eye(1, d, dtype=np.complex64), (BINS, 1, 1))
    error = models[-1].images(first_channel).sum(axis=0) - Z[0]
    assert np.linalg.norm(error) < 0.01 * np.linalg.norm(Z[0])
