"""Talkers in simulated and measured rooms, with their reference images."""

import numpy as np
import pyroomacoustics as pra
from numpy.typing import ArrayLike, NDArray
from scipy.signal import fftconvolve

from benchmarks.tools import DATA
from bss import audio

ARRAY_RADIUS = 0.05  # metres
MIN_SEPARATION = np.deg2rad(30.0)
SENSOR_NOISE_DB = -60.0
RATE = 16_000
READERS = "1069", "1081", "1098", "163"  # LibriSpeech readers that no setting was chosen on


def talkers(count, seed, seconds=10):
    """Return samples x talkers, each of unit variance."""
    chosen = np.random.default_rng(seed).permutation(READERS)[:count]
    paths = [next((DATA / "audio/speech").glob(f"libri_{reader}-*")) for reader in chosen]
    S = np.hstack([audio.load(path)[0][: seconds * RATE] for path in paths])
    return S / S.std(axis=0)


def office_mixture(sources, azimuths):
    """Return the mixture and the images at a dummy head in a measured office (RT60 0.32 s)."""
    folder = DATA / "audio/rir/surrey_room_a"
    responses = [audio.load(folder / f"az_{azimuth}.wav")[0] for azimuth in azimuths]
    return audio.mix(sources, responses, noise_db=SENSOR_NOISE_DB)[:2]


def room_mixture(
    sources: ArrayLike, rate: int, n_mics: int, rt60: float, seed: int, levels: ArrayLike = 1
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Play ``sources[n_samples, n_sources]`` in a random room.

    The microphones lie on a horizontal circle of 5 cm radius. The sources
    stand 1 to 1.5 m away, at least 30 degrees apart on one half-plane, and
    have the amplitudes ``levels`` at the first microphone. ``rt60`` is the Sabine target in
    seconds (0.13 or more); 0 gives an anechoic room.

    Returns ``mixture[n_samples, n_mics]``, with peak 0.9, and
    ``images[n_samples, n_sources]``. The images sum to the first channel of
    the mixture, apart from white sensor noise at -60 dB.
    """
    dry = np.asarray(sources, dtype=np.float64)
    if dry.ndim != 2 or not 1 <= dry.shape[1] <= 6:
        raise ValueError("sources must have shape (n_samples, 1 to 6 sources)")
    if not np.all(np.any(dry != 0, axis=0)):
        raise ValueError("every source must contain a signal")
    n_samples, n_sources = dry.shape
    rng = np.random.default_rng(seed)

    size = rng.uniform([5.0, 4.5, 2.6], [7.0, 5.5, 3.0])
    absorption, order = pra.inverse_sabine(rt60, size) if rt60 > 0 else (1.0, 0)
    room = pra.ShoeBox(size, fs=rate, materials=pra.Material(absorption), max_order=order)

    centre = np.append(size[:2] / 2 + rng.uniform(-0.3, 0.3, 2), 1.3)
    turn = rng.uniform(0.0, 2 * np.pi)
    phi = turn + 2 * np.pi * np.arange(n_mics) / n_mics
    ring = np.stack([np.cos(phi), np.sin(phi), np.zeros(n_mics)])
    room.add_microphone_array(centre[:, None] + ARRAY_RADIUS * ring)

    # One half-plane avoids the mirror ambiguity of a two-microphone array.
    slack = np.pi - MIN_SEPARATION * (n_sources - 1)
    angles = turn + np.sort(rng.uniform(0.0, slack, n_sources))
    for angle in angles + MIN_SEPARATION * np.arange(n_sources):
        distance, height = rng.uniform(1.0, 1.5), rng.uniform(0.0, 0.4)
        offset = [distance * np.cos(angle), distance * np.sin(angle), height]
        room.add_source(centre + offset)
    room.compute_rir()

    images = np.empty((n_samples, n_mics, n_sources))
    for m, k in np.ndindex(n_mics, n_sources):
        images[:, m, k] = fftconvolve(dry[:, k], room.rir[m][k])[:n_samples]
    images *= levels / images[:, 0].std(axis=0)

    mixture = images.sum(axis=2)
    noise_level = mixture.std() * 10 ** (SENSOR_NOISE_DB / 20)
    mixture += noise_level * rng.standard_normal(mixture.shape)
    gain = 0.9 / np.abs(mixture).max()
    return gain * mixture, gain * images[:, 0]
