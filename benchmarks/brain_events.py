"""Brain events from dipoles inside a head, and the caps that people record them with."""

from itertools import pairwise
from typing import NamedTuple

import mne
import numpy as np

from benchmarks.contaminate import SFREQ, sleep_laboratory

CENTRE = np.array([0.0, 0.0, 0.04])
SLEEP_MONTAGE = "F3 F4 C3 C4 O1 O2"
DOUBLE_BANANA = "Fp1 F7 T7 P7 O1, Fp2 F8 T8 P8 O2, Fp1 F3 C3 P3 O1, Fp2 F4 C4 P4 O2, Fz Cz Pz"
NEW_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}


def bump(t, centre, width):
    return np.exp(-(((t - centre) / width) ** 2))


def spike_wave(t):
    phase = t % (1 / 3)
    cycle = 0.35 - bump(phase, 0.04, 0.012) - 0.8 * bump(phase, 0.2, 0.05)
    return cycle * np.hanning(len(t)) ** 0.15


class Event(NamedTuple):
    waveform: object
    seconds: float
    gap: float  # seconds between onsets
    microvolts: float
    direction: list[float]  # from the head's centre
    spread: float


EVENTS = {
    "K-complexes": Event(
        lambda t: 0.6 * bump(t, 0.65, 0.16) - bump(t, 0.3, 0.1), 1.2, 9, 150, [0, 0.7, 0.7], 0.5
    ),
    "slow waves": Event(
        lambda t: np.sin(5 * t) * np.hanning(len(t)), 5, 7, 100, [0, 0.8, 0.6], 0.6
    ),
    "spike and wave": Event(spike_wave, 4, 35, 250, [0, 0.6, 0.8], 0.6),
    "frontal sharp waves": Event(
        lambda t: -bump(t, 0.1, 0.025) - 0.6 * bump(t, 0.32, 0.08),
        0.7, 6, 150, [-0.5, 0.8, 0.3], 0.15,
    ),
    "periodic discharges": Event(
        lambda t: 0.4 * bump(t, 0.2, 0.06) - bump(t, 0.08, 0.015),
        0.5, 0.9, 80, [0.8, 0.2, 0.4], 0.25,
    ),
    "frontal ERP": Event(
        lambda t: bump(t, 0.3, 0.08) - 0.6 * bump(t, 0.1, 0.03), 0.6, 1.5, 6, [0, 0.5, 0.85], 0.3
    ),
    "gamma bursts": Event(
        lambda t: np.sin(2 * np.pi * 40 * t) * np.hanning(len(t)), 0.6, 3, 8, [0.2, -1, 0.3], 0.2
    ),
}  # fmt: skip


def scalp_maps(info, directions, spread, rng):
    """Return channels x patches of cortex, each 40 radial dipoles in a spherical head."""
    where = np.repeat(directions, 40, axis=0) + spread * rng.standard_normal(
        (40 * len(directions), 3)
    )
    where /= np.linalg.norm(where, axis=1, keepdims=True)
    space = mne.setup_volume_source_space(pos={"rr": CENTRE + 0.07 * where, "nn": where})
    lead = mne.make_forward_solution(info, None, space, mne.make_sphere_model(CENTRE, 0.095))
    fields = (lead["sol"]["data"] * where.ravel()).reshape(len(info.ch_names), -1, 120).sum(axis=2)
    return fields / np.abs(fields).max(axis=0)


def brain_event(event, raw, rng):
    """Return channels x samples in volts: the event, again and again."""
    one = event.waveform(np.arange(round(event.seconds * SFREQ)) / SFREQ)
    wave, last = np.zeros(raw.n_times), raw.times[-1] - event.seconds - event.gap / 5 - 1
    for onset in np.arange(3, last, event.gap):
        start = round((onset + rng.uniform(0, event.gap / 5)) * SFREQ)
        wave[start : start + len(one)] += one * rng.lognormal(0, 0.15)
    field = scalp_maps(raw.info, [event.direction], event.spread, rng)
    return field * 1e-6 * event.microvolts * wave


def night(seed, seconds=80):
    """Return (with eye movements, without): awake, in light and in deep sleep, that long each.

    No two waves are alike. Each starts somewhere in the frontal lobes and travels backwards.
    The reference is the mastoids, and LOC and ROC see the frontal lobes as well as the eyes.
    """
    brain, eyes, info = sleep_laboratory(seed, 3 * seconds)
    rng, t = np.random.default_rng([seed, 10]), np.arange(brain.shape[1]) / SFREQ
    eyes *= np.clip(seconds - t, 0, 1)
    origins = rng.normal([0, 0.9, 0.45], [0.25, 0.1, 0.2], (12, 3))
    maps = scalp_maps(info, [*origins, [0, 0.1, 1]], 0.45, rng)
    light = np.arange(seconds + 3, 2 * seconds, 7)
    for onset in [*light, *np.arange(2 * seconds, 3 * seconds - 2, 1.3)]:
        u, width = t - onset - rng.uniform(0, 0.5), rng.uniform(0.11, 0.24)
        rebound, size = rng.uniform(0.3, 0.9), 150 * rng.lognormal(0, 0.3)
        for field, delay, share in ((rng.choice(maps.T[:-1]), 0, 1), (maps[:, -1], 0.06, 0.4)):
            wave = rebound * bump(u - delay, 3 * width, 1.6 * width) - bump(u - delay, 0, width)
            brain += size * share * np.outer(field, wave)
    rows, names = [*range(19), 21, 22], [*info.ch_names[:19], "LOC", "ROC"]
    info = mne.create_info(names, SFREQ, ["eeg"] * 19 + ["eog"] * 2)
    both = (x[rows] - x[19:21].mean(axis=0) for x in (brain + eyes, brain))
    return [mne.io.RawArray(1e-6 * x, info) for x in both]


def bipolar(raw):
    rows = dict(zip((NEW_NAMES.get(n, n) for n in raw.ch_names), raw.get_data(), strict=True))
    chains = [chain.split() for chain in DOUBLE_BANANA.split(",")]
    pairs = [pair for chain in chains for pair in pairwise(chain)]
    info = mne.create_info(["-".join(pair) for pair in pairs], raw.info["sfreq"], "eeg")
    return mne.io.RawArray([rows[first] - rows[second] for first, second in pairs], info)


def unnamed(raw):
    X = raw.get_data("eeg")
    info = mne.create_info([f"x{k}" for k in range(len(X))], raw.info["sfreq"], "eeg")
    return mne.io.RawArray(X, info)


def only(names):
    return lambda raw: raw.copy().pick(names.split())


# Each takes a recording on the 10-20 system.
CAPS = {
    "10-20, EEG only": lambda raw: raw.copy().pick("eeg"),
    "bipolar": bipolar,
    "no positions": unnamed,
    "sleep montage": only(SLEEP_MONTAGE),
    "sleep montage, no positions": lambda raw: unnamed(only(SLEEP_MONTAGE)(raw)),
    "frontal": only("Fp1 Fp2 F7 F3 Fz F4 F8"),
    "occipital": only("P3 Pz P4 O1 O2"),
    "four channels": only("Fp1 Fp2 C3 C4"),
}
