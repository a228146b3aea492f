"""Real resting EEG plus real and synthetic artifacts, with the truth known, and the scores.

Seeds under 100 are for tuning. They have other people and other samples of each artifact than the
seeds from 100. At 19 channels a case is 120 s of one of nine people. At 32 or 64 it is 58 s of one
person, with slow eye movements and some tonic muscle of their own, so damage is overstated there.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import mne
import numpy as np
from numpy.typing import NDArray
from scipy import signal

Array = NDArray[np.float64]
Raw = mne.io.BaseRaw
RATE = 250
KINDS = ("blink", "muscle", "movement", "pop", "cable", "noisy", "flat", "hum")
EVENTS = ("erp", "alpha", "kcomplex", "spike")
TUNING, REPORTED = ("03", "07", "09"), ("30", "29", "12", "15", "19", "24")
# Where the samples on 8 channels were recorded.
HEADSET = "Fp1 Fp2 C3 C4 P7 P8 O1 O2".split()  # noqa: SIM905


class Case(NamedTuple):
    dirty: Raw
    clean: Raw  # with the brain events, if any
    events: dict[str, Array]  # each kind of brain event alone, in volts
    mains: int


class Score(NamedTuple):
    band_db: float  # error power before over after, 1 to 45 Hz; NaN if nothing was added
    broad_db: float  # the same from 1 Hz up
    band_percent: float  # remaining error over the clean power: the damage, if nothing was added
    broad_percent: float


def _noise(rng: np.random.Generator, rows: int, n: int, gain: Callable[[Array], Array]) -> Array:
    spectrum = np.fft.rfft(rng.standard_normal((rows, n))) * gain(np.fft.rfftfreq(n, 1 / RATE))
    x = np.fft.irfft(spectrum, n)
    return x / x.std(axis=1, keepdims=True)


def _slow(rng: np.random.Generator, rows: int, n: int, hertz: float) -> Array:
    return _noise(rng, rows, 2 * n, lambda f: 1 / (1 + (f / hertz) ** 2))[:, :n]


def _add(out: Array, piece: Array, second: float) -> None:
    part = out[..., round(second * RATE) :][..., : piece.shape[-1]]
    part += piece[..., : part.shape[-1]]


def _onsets(rng: np.random.Generator, n: int, per_minute: float, gap: float) -> Array:
    count, room = max(1, round(per_minute * n / RATE / 60)), n / RATE - 6
    return 2 + np.sort(rng.uniform(0, room - gap * count, count)) + gap * np.arange(count)


def _background(rng: np.random.Generator, stored: Array) -> Array:
    """Real up to 43 Hz. Its publishers filtered the rest away, so a 1/f floor continues it."""
    n = stored.shape[1] * RATE // 100
    f, real = np.fft.rfftfreq(n, 1 / RATE), np.fft.rfft(signal.resample(stored, n, axis=1))
    top = real[:, (f > 36) & (f < 43)]
    values, vectors = np.linalg.eigh((top @ top.conj().T).real / top.shape[1])
    floor = vectors * np.sqrt(values) @ np.fft.rfft(rng.standard_normal((len(real), n))) / n**0.5
    angle = np.pi / 2 * np.clip((f - 43) / 2, 0, 1)
    return np.fft.irfft(real * np.cos(angle) + floor * np.sin(angle) * (40 / (f + 1)) ** 0.5, n)


def _onto_cap(rng: np.random.Generator, piece: Array, data: dict, c: int, jitter: float) -> Array:
    """Spread 8 real channels over the cap, by distance, with each electrode's own gain."""
    sites = data["xyz"][[list(data["names"]).index(name) for name in HEADSET]]
    distance = np.linalg.norm(data["xyz"][:c, None] - sites - rng.normal(0, 0.01, (8, 3)), axis=2)
    weights = np.exp(-((distance / 0.05) ** 2))
    return rng.lognormal(0, jitter, (c, 1)) * weights / weights.sum(axis=1, keepdims=True) @ piece


def _artifact(kind: str, seed: int, data: dict, c: int, n: int, bad: Array) -> Array:
    """Return one kind of artifact in uV."""
    rng, out, t = (
        np.random.default_rng([seed, 1, KINDS.index(kind)]),
        np.zeros((c, n)),
        np.arange(n) / RATE,
    )

    def sample(prefix: str) -> Array:
        return (
            data[rng.choice(sorted(k for k in data if k.startswith(prefix))[int(seed < 100) :: 2])]
            / 10
        )

    def sized(piece: Array, rms: float) -> Array:
        return piece * rms * rng.lognormal(0, 0.4) / (piece - piece.mean(axis=0)).std()

    if kind == "blink":  # one other person's own blinks: 15 a minute, 150 uV
        who = "abc"[seed % 3] if c == 19 else "bc"[seed % 2]
        waves = data[f"blink_waves_{who}"][int(seed < 100) :: 2]
        for onset in _onsets(rng, n, 15, 0.8):
            wave = signal.resample_poly(rng.choice(waves), 5, 1, axis=1)
            _add(out, 150 * rng.lognormal(0, 0.2) * data[f"blink_maps_{who}"][:c] @ wave, onset)
    elif kind == "muscle":  # real bursts above 12 Hz: on a whole cap, or jaw clenches on 8 channels
        for k, onset in enumerate(_onsets(rng, n, 6, 2)):
            burst = (
                sample("muscle_cap")[:c]
                if k % 2
                else _onto_cap(rng, sample("muscle_jaw"), data, c, 0.3)
            )
            _add(out, sized(burst, 20), onset)
    elif kind == "movement":  # real waveforms with borrowed maps: runs of jolts, and slow swings
        for k, onset in enumerate(_onsets(rng, n, 3, 4)):
            if k % 2:
                field = data["xyz"][:c] @ rng.normal(0, 10, 3) + rng.lognormal(0, 0.5, c)
                piece = np.outer(field, sample("swing"))
            else:
                jolts = np.hstack([sample("jolt") for _ in range(rng.integers(1, 5))])
                piece = _onto_cap(rng, jolts, data, c, 0.4)
            _add(out, sized(piece, 35), onset)
    elif kind == "pop":  # a step of about 150 uV in any one electrode, which decays
        for onset in _onsets(rng, n, 6, 0.5):
            wave = np.exp(-t[: 3 * RATE] / rng.uniform(0.05, 0.4))
            _add(
                out[rng.integers(c)], rng.choice([-150, 150]) * rng.lognormal(0, 0.5) * wave, onset
            )
        out = signal.sosfilt(signal.butter(1, 0.5, "highpass", fs=RATE, output="sos"), out)
    elif kind == "cable":  # 1 to 3 sources of 1 to 10 Hz, with new random maps each time
        for onset in _onsets(rng, n, 3, 3):
            length, rank, top = (
                round(rng.uniform(0.5, 3) * RATE),
                rng.integers(1, 4),
                rng.uniform(3, 10),
            )
            waves = _noise(
                rng, rank, 1000, lambda f, top=top: f**2 / (1 + f**2) / (1 + (f / top) ** 3)
            )
            maps = rng.standard_normal((c, rank)) * rng.lognormal(0, 0.7, (c, 1))
            _add(
                out, sized(maps @ waves[:, :length] * signal.windows.tukey(length, 0.5), 35), onset
            )
    elif kind == "noisy":  # one electrode bad throughout, another for a third of the time
        noise = _noise(rng, 2, n, lambda f: f**2 / (0.5 + f**2) / (f + 1) ** 0.6)
        noise *= np.exp(0.4 * _slow(rng, 2, n, 0.2)) * rng.uniform(25, 60, (2, 1))
        start = rng.uniform(0, 2 / 3) * t[-1]
        out[bad[0]], out[bad[1]] = noise[0], noise[1] * ((t > start) & (t < start + t[-1] / 3))
    elif (
        kind == "hum"
    ):  # about 10 uV; the frequency wanders by 0.03 Hz, the size by 20% and by electrode
        mains = (50, 60)[seed % 2]
        phase = (
            2
            * np.pi
            * np.cumsum(mains + rng.normal(0, 0.03) + 0.03 * _slow(rng, 1, n, 0.03))
            / RATE
        )
        size = (
            14
            * rng.lognormal(0, 0.6, (c, 1))
            * np.exp(0.2 * _slow(rng, 1, n, 0.1) + 0.1 * _slow(rng, c, n, 0.03))
        )
        size[rng.integers(c)] *= 1.5 + 0.5 * np.tanh(
            (t - rng.uniform(0.2, 0.8) * t[-1]) / 0.2
        )  # a contact changes
        for order, share in ((1, 1), (2, 0.25)):
            out += share * size * np.sin(order * phase + rng.normal(0, 0.6, (c, 1)))
    return out


def _event(kind: str, seed: int, data: dict, c: int, n: int) -> Array:
    """Return one kind of brain event in uV. Electrode gains are 5% off, as no model is exact."""
    rng, out, t = (
        np.random.default_rng([seed, 2, EVENTS.index(kind)]),
        np.zeros((c, n)),
        np.arange(500) / RATE,
    )

    def bump(at: float, width: float) -> Array:
        return np.exp(-0.5 * ((t - at) / width) ** 2)

    if kind == "erp":  # a real average of 78 visual targets, brought to 10 uV
        piece, rate = data["erp"][:c].astype(float) / 3.2, 30
    else:
        field = rng.choice(data[f"{kind}_maps"][int(seed < 100) :: 2])[:c] * rng.normal(1, 0.05, c)
        wave, rate = {
            "alpha": (40 * np.sin(2 * np.pi * rng.uniform(8.5, 11.5) * t) * np.hanning(500), 4),
            "kcomplex": (-120 * bump(0.5, 0.1) + 70 * bump(0.9, 0.17), 2),
            "spike": (-100 * bump(0.3, 0.014) + 30 * bump(0.35, 0.02) - 45 * bump(0.5, 0.07), 4),
        }[kind]
        piece = np.outer(field / field[np.abs(field).argmax()], wave)
    for onset in _onsets(rng, n, rate, 1.2):
        _add(out, rng.lognormal(0, 0.2) * piece, onset)
    return out


def make(
    seed: int,
    folder: str | Path,
    kinds: Sequence[str] = KINDS,
    events: bool = False,
    n_channels: int = 19,
) -> Case:
    """A seed gives the same background, artifacts and events whichever of them are asked for."""
    if n_channels not in (19, 32, 64) or not set(kinds) <= set(KINDS):
        raise ValueError(f"need 19, 32 or 64 channels, and kinds from {KINDS}")
    people = TUNING if seed < 100 else REPORTED
    with np.load(Path(folder, "backgrounds.npz")) as file:
        stored = (
            file["rest" + people[seed % len(people)] if n_channels == 19 else "dense"][:n_channels]
            / 10
        )
    with np.load(Path(folder, "artifacts.npz")) as file:
        data = dict(file)
    rng = np.random.default_rng([seed, 0])
    clean, bad = _background(rng, stored), rng.permutation(n_channels)[:3]
    brain = {kind: _event(kind, seed, data, *clean.shape) for kind in EVENTS if events}
    clean = clean + sum(brain.values())
    dirty = clean + sum(_artifact(kind, seed, data, *clean.shape, bad) for kind in kinds)
    if "flat" in kinds:  # beside "noisy" it takes the first bad electrode's place, for odd seeds
        dirty[bad[0]] *= "noisy" in kinds and seed % 2 == 0
    names = data["names"][:n_channels].tolist()
    info = mne.create_info(names, RATE, "eeg").set_montage("colin27_1005", verbose="error")
    raws = (mne.io.RawArray(1e-6 * x, info.copy(), verbose="error") for x in (dirty, clean))
    return Case(*raws, {kind: 1e-6 * x for kind, x in brain.items()}, (50, 60)[seed % 2])


def _seen(x: Array, top: float | None = 45) -> Array:
    """Average reference, from 1 Hz, without the outer seconds."""
    sos = signal.butter(
        4, (1, top) if top else 1, "bandpass" if top else "highpass", fs=RATE, output="sos"
    )
    return signal.sosfiltfilt(sos, x - x.mean(axis=0))[:, RATE:-RATE]


def score(cleaned: Raw, case: Case) -> Score:
    truth, decibels, percents = case.clean.get_data(), [], []
    errors = [raw.get_data(case.clean.ch_names) - truth for raw in (case.dirty, cleaned)]
    for top in (45, None):
        before, after, power = (float(np.mean(_seen(x, top) ** 2)) for x in (*errors, truth))
        decibels.append(
            float(10 * np.log10(before / max(after, 1e-30 * before))) if before else np.nan
        )
        percents.append(100 * after / power)
    return Score(*decibels, *percents)


def kept(with_events: Raw, without: Raw, case: Case) -> dict[str, float]:
    """Return the percentage kept of each brain event, from cleanings with and without them."""
    names = case.clean.ch_names
    change = _seen(with_events.get_data(names) - without.get_data(names)).ravel()
    events = np.array([_seen(x).ravel() for x in case.events.values()])
    percents = 100 * np.linalg.solve(events @ events.T, events @ change)
    return dict(zip(case.events, percents.tolist(), strict=True))
