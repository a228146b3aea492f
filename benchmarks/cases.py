"""The recordings and mixtures that the ICA benchmarks run on."""

from functools import partial

import numpy as np

from benchmarks.tools import DATA
from bss import simulate


def eeg(name):
    import mne

    raw = mne.io.read_raw(DATA / "eeg" / name, preload=True, verbose="error")
    return np.ascontiguousarray(raw.filter(1, None, verbose="error").get_data().T)


def patches():
    from sklearn.datasets import load_sample_images
    from sklearn.feature_extraction.image import extract_patches_2d

    greys = [image.mean(axis=2) for image in load_sample_images().images]
    cut = partial(extract_patches_2d, patch_size=(8, 8), max_patches=25_000, random_state=1)
    return np.vstack([cut(grey).reshape(-1, 64) for grey in greys])


def synthetic(n_sources, n_samples):
    return simulate.mixture(n_sources, n_samples, seed=2027).X


EEG = {name: partial(eeg, name) for name in ("eeglab_data.set", "S001R03.edf")} if DATA else {}
LARGE = {
    "4 x 1M": partial(synthetic, 4, 1_000_000),
    "32 x 300k": partial(synthetic, 32, 300_000),
    "128 x 100k": partial(synthetic, 128, 100_000),
}
CASES = {**EEG, "8 x 8 patches": patches, **LARGE}
