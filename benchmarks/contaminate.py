"""Simulated scalp EEG with a known artifact-free version, and a score for cleaning it."""

from collections.abc import Sequence
from typing import NamedTuple

import mne
import numpy as np
from numpy.typing import NDArray
from scipy import signal

Array = NDArray[np.float64]
SFREQ = 250.0
EYES = np.array([[-0.032, 0.07, -0.04], [0.032, 0.07, -0.04]])
KINDS = ("blink", "saccade", "heart", "muscle", "line")
# The first 8, 16, 19 and 32 names are common caps; the rest of the 64 follow in montage order.
FIRST = """Fp1 Fp2 C3 C4 P7 P8 O1 O2 F7 F8 F3 F4 T7 T8 P3 P4 Fz Cz Pz
    AF3 AF4 FC1 FC2 FC5 FC6 CP1 CP2 CP5 CP6 PO3 PO4 Oz""".split()  # noqa: SIM905


class Score(NamedTuple):
    reduction_db: float  # error power before over error power after; NaN if dirty equals clean
    error_percent: float  # remaining error power as a percentage of the clean power


def _noise(rng: np.random.Generator, rows: int, n: int, gain: Array) -> Array:
    """Return unit-variance Gaussian rows with the amplitude spectrum `gain`."""
    x = np.fft.irfft(np.fft.rfft(rng.standard_normal((rows, n))) * gain, n)
    return x / x.std(axis=1, keepdims=True)


def _field(xyz: Array, position: Array, moment: Array) -> Array:
    """Return the zero-mean, unit-peak map of a dipole outside the skull (uniform medium)."""
    offset = xyz - position
    v = offset @ moment / np.linalg.norm(offset, axis=1) ** 3
    return (v - v.mean()) / np.abs(v - v.mean()).max()


def _brain(rng: np.random.Generator, info: mne.Info, centre: Array, n: int) -> Array:
    """Return 200 waxing 1/f dipoles (10 uV rms), 7 rhythmic ones (6 uV) and sensor noise."""
    f = np.fft.rfftfreq(n, 1 / SFREQ)
    rhythmic = [[-0.3, -1, 0.3], [0.3, -1, 0.3], [-0.3, -0.7, 0.8], [0.3, -0.7, 0.8]]
    rhythmic += [[-0.7, 0, 0.8], [0.7, 0, 0.8], [0, 0.8, 0.7]]  # two mu, one frontal theta
    where = np.vstack([rhythmic + 0.1 * rng.standard_normal((7, 3)), rng.standard_normal((200, 3))])
    where[:, 2] = np.abs(where[:, 2] + 0.3) - 0.3
    where /= np.linalg.norm(where, axis=1, keepdims=True)
    moment = where + 0.6 * rng.standard_normal(where.shape)
    points = {"rr": centre + where * rng.uniform(0.05, 0.075, (207, 1)), "nn": where}
    space = mne.setup_volume_source_space(pos=points, verbose="error")
    sphere = mne.make_sphere_model(centre, 0.095, verbose="error")
    forward = mne.make_forward_solution(info, None, space, sphere, verbose="error")
    lead = np.einsum("cdk,dk->cd", forward["sol"]["data"].reshape(64, 207, 3), moment)
    lead -= lead.mean(axis=0)
    envelope = np.exp(0.4 * _noise(rng, 207, n, np.exp(-((f / 0.7) ** 2))))
    slope = rng.uniform(0.5, 0.8, (200, 1))
    pink = _noise(rng, 200, n, f / (f + 0.5) / (f + 1) ** slope / np.hypot(1, f / 40))
    background = lead[:, 7:] @ (pink * envelope[7:] * rng.lognormal(0, 0.7, (200, 1)))
    peak = np.append(rng.uniform(9, 11) + rng.normal(0, 0.4, 6), 6.0)[:, None]
    bursts = _noise(rng, 7, n, 1 / (1 + ((f - peak) / 0.8) ** 2)) * envelope[:7] ** 1.5
    rhythms = lead[:, :7] @ (bursts * np.array([1, 1, 1, 1, 0.5, 0.5, 0.4])[:, None])
    sensor = rng.uniform(0.7, 1.5, (64, 1)) * rng.standard_normal((64, n))
    return 10 * background / background.std() + 6 * rhythms / rhythms.std() + sensor


def _artifact(kind: str, rng: np.random.Generator, xyz: Array, n: int) -> Array:
    """Return one kind of artifact in uV, for electrodes `xyz` around the head centre."""
    t, f = np.arange(n) / SFREQ, np.fft.rfftfreq(n, 1 / SFREQ)
    eyes = EYES + rng.normal(0, 0.002, (2, 3))
    out = np.zeros((len(xyz), n))

    def ocular(moment: Array) -> Array:
        return (_field(xyz, eyes[0], moment) + _field(xyz, eyes[1], moment))[:, None] / 1.3

    def onsets(shortest: float, mean: float) -> Array:
        times = np.cumsum(shortest + rng.exponential(mean - shortest, int(t[-1] / shortest) + 1))
        return times[times < t[-1]]

    if kind == "blink":  # 15 a minute, about 150 uV at Fp1, with a map that varies slightly
        for onset in onsets(0.6, 4.0):
            u = np.maximum(t - onset, 0) / rng.uniform(0.09, 0.14)
            wave = 150 * rng.lognormal(0, 0.25) * (u * np.exp(1 - u)) ** 3
            out += ocular(np.array([0, 0.6, 1]) + rng.normal(0, 0.04, 3)) * wave
    elif kind == "saccade":  # one a second: 40 ms steps of horizontal and vertical gaze
        times = onsets(0.25, 1.0)
        for moment, size in (([1.0, 0, 0], 30), ([0, 0.1, 1.0], 18)):
            gaze = rng.normal(0, size, len(times) + 1)[np.searchsorted(times, t)]
            out += ocular(np.array(moment)) * np.convolve(gaze, np.hanning(11) / 5, "same")
    elif kind == "heart":  # Q, R, S and T waves of a rotating dipole in the chest, R of 15 uV
        beats = np.cumsum(rng.uniform(0.75, 1.0) + rng.normal(0, 0.04, int(2 * t[-1]) + 2))
        for delay, width, size in (
            (-0.03, 0.01, -2),
            (0, 0.012, 15),
            (0.03, 0.012, -4),
            (0.25, 0.05, 4),
        ):
            wave = sum(np.exp(-0.5 * ((t - beat - delay) / width) ** 2) for beat in beats)
            moment = np.array([-1, 0.5, -0.3]) + rng.normal(0, 0.25, 3)
            out += size * np.outer(_field(xyz, np.array([-0.03, 0.03, -0.3]), moment), wave)
    elif kind == "muscle":  # temples, forehead and neck: 3 independent patches burst together
        for site in ([-1, 0.2, -0.1], [1, 0.2, -0.1], [0.3, 1, 0.2], [-0.3, -1, -0.4]):
            gate = np.full(n, 0.05)
            for onset in onsets(3.0, 15.0):
                gate += rng.lognormal(0, 0.4) * np.exp(-(((t - onset) / rng.uniform(0.3, 1)) ** 4))
            for wave in _noise(rng, 3, n, f**2 / (f**2 + 25**2) / (1 + (f / 90) ** 2)):
                where = site + rng.normal(0, 0.15, 3)
                where *= 0.08 / np.linalg.norm(where)
                out += 20 * np.outer(_field(xyz, where, rng.standard_normal(3)), gate * wave)
    elif kind == "line":  # 50 Hz, about 5 uV, with its own gain and phase at each electrode
        drift = _noise(rng, 2, n, np.exp(-((f / 0.1) ** 2)))
        phase = 2 * np.pi * 50 * t + drift[0] + rng.normal(0, 0.4, (len(xyz), 1))
        out += 5 * rng.lognormal(0, 0.6, (len(xyz), 1)) * (1 + 0.2 * drift[1]) * np.sin(phase)
    return out


def _cap() -> tuple[mne.Info, Array, Array]:
    """Return the 64 channels, their positions and the centre of the head."""
    montage = mne.channels.make_standard_montage("biosemi64", head_size=0.095)
    names = FIRST + [name for name in montage.ch_names if name not in FIRST]
    info = mne.create_info(names, SFREQ, "eeg").set_montage(montage)
    xyz = np.array([channel["loc"][:3] for channel in info["chs"]])
    return info, xyz, xyz[names.index("Cz")] - [0, 0, 0.095]


def gaze_map(moment: Sequence[float]) -> Array:
    """Return the unit-peak map of a shift of gaze, for eyes in their average place."""
    _, xyz, centre = _cap()
    v = sum(_field(xyz - centre, eye, np.array(moment)) for eye in EYES)
    return v / np.abs(v).max()


def contaminated(
    seed: int, n_channels: int = 32, seconds: float = 120, kinds: Sequence[str] = KINDS
) -> tuple[mne.io.BaseRaw, mne.io.BaseRaw]:
    """Return (dirty, clean). A seed gives the same sources for any channel count or `kinds`."""
    if not 2 <= n_channels <= 64 or seconds < 10 or not set(kinds) <= set(KINDS):
        raise ValueError(f"need 2 to 64 channels, at least 10 seconds and kinds from {KINDS}")
    info, xyz, centre = _cap()
    names = info.ch_names
    n = round(seconds * SFREQ)
    clean = _brain(np.random.default_rng([seed, 0]), info, centre, n)
    dirty = clean.copy()
    for kind in kinds:
        rng = np.random.default_rng([seed, 1 + KINDS.index(kind)])
        dirty += _artifact(kind, rng, xyz - centre, n)
    raws = [mne.io.RawArray(1e-6 * x, info, verbose="error") for x in (dirty, clean)]
    return raws[0].pick(names[:n_channels]), raws[1].pick(names[:n_channels])


def sleep_laboratory(seed: int, seconds: float) -> tuple[Array, Array, mne.Info]:
    """Return brain and eye signals in uV on 19 channels, both mastoids and two EOG electrodes."""
    info, xyz, centre = _cap()
    extra = {"M1": [-1, -0.3, -0.5], "M2": [1, -0.3, -0.5], "LOC": [-0.65, 0.7, -0.55],
             "ROC": [0.65, 0.7, -0.35]}  # fmt: skip
    for k, (name, direction) in enumerate(extra.items(), start=19):
        xyz[k] = info["chs"][k]["loc"][:3] = centre + 0.095 * _unit(np.array(direction))
        mne.rename_channels(info, {info.ch_names[k]: name})
    n, rng = round(seconds * SFREQ), np.random.default_rng([seed, 9])
    brain = _brain(rng, info, centre, n)[:23]
    eyes = sum(_artifact(kind, rng, xyz - centre, n)[:23] for kind in ("blink", "saccade"))
    # Each map has a peak of 1, and here that is at an EOG electrode.
    return brain, 2 * eyes, mne.pick_info(info, range(23))


def _unit(vector: Array) -> Array:
    return vector / np.linalg.norm(vector)


def score(cleaned: mne.io.BaseRaw, dirty: mne.io.BaseRaw, clean: mne.io.BaseRaw) -> Score:
    """Compare with the truth in 1-40 Hz after average reference, without the outer seconds.

    The damage a method does is `score(method(clean), clean, clean).error_percent`.
    """
    sos = signal.butter(4, (1, 40), "bandpass", fs=SFREQ, output="sos")

    def power(x: Array) -> float:
        band = signal.sosfiltfilt(sos, x - x.mean(axis=0))
        return float(np.mean(band[:, int(SFREQ) : -int(SFREQ)] ** 2))

    truth = clean.get_data()
    before, after = (power(raw.get_data(clean.ch_names) - truth) for raw in (dirty, cleaned))
    reduction = 10 * np.log10(before / max(after, before * 1e-30)) if before else np.nan
    return Score(float(reduction), 100 * after / power(truth))
