"""Real artifacts in real resting EEG: the error removed and the brain signal kept, beside peers."""

from functools import partial

import mne
import numpy as np
from threadpoolctl import threadpool_limits

import bss
from benchmarks import eeg_peers
from benchmarks.real_cases import EVENTS, KINDS, kept, make, score
from benchmarks.tools import DATA, table

SEEDS = range(100, 106)
CASES = {"none": (), **{kind: (kind,) for kind in KINDS}, "all": KINDS}
NOT_HUM = [name for name in CASES if name != "hum"]


def ours(raw, **options):
    raw.info["line_freq"] = None  # only the peers are told
    return bss.eeg.clean(raw, **options).raw


# Each with the cases that it is made for.
METHODS = {
    "bss": (ours, CASES),
    "bss, strong": (partial(ours, strength="strong"), CASES),
    "bss, components only": (partial(ours, artifacts="eye,muscle,heart,line,channel"), CASES),
    "GEDAI": (eeg_peers.gedai, NOT_HUM),
    "GEDAI, adaptive": (partial(eeg_peers.gedai, adaptive=True), NOT_HUM),
    "ASR": (eeg_peers.asr, NOT_HUM),
    "pyprep": (eeg_peers.prep, ("none", "noisy", "flat", "all")),
    "ZapLine-plus": (eeg_peers.zapline, ("none", "hum")),
    "notch": (eeg_peers.notch, ("none", "hum")),
}


def evaluate(method, seed, cases, n_channels=19):
    """Return decibels by case, the damage, and each event's percentage kept."""

    def cleaned(name, events=False):
        case = make(seed, DATA / "eeg/real_artifacts", CASES[name], events, n_channels)
        raw = case.dirty.copy()
        raw.info["line_freq"] = case.mains
        return method(raw), case

    results = {}
    for name in cases:
        without, case = cleaned(name)
        scored = score(without, case)
        if name == "none":
            results["damage"] = scored.band_percent
        else:
            results[name] = scored.broad_db if name == "hum" else scored.band_db
        if name in ("none", "all"):
            with_events, case = cleaned(name, events=True)
            shares = kept(with_events, without, case)
            results |= {f"{event}, {name}": share for event, share in shares.items()}
    return results


def _rows(results, columns):
    for name, runs in results.items():
        means = (np.mean([run[key] for run in runs]) if key in runs[0] else None for key in columns)
        yield name, *("" if mean is None else f"{mean:.{1 + (abs(mean) < 1)}f}" for mean in means)


def report(results):
    """Print the tables, given each method's list of results by seed."""
    columns = [*KINDS, "all", "damage"]
    table("Error reduction, dB, and damage, %", ["", *columns], _rows(results, columns))
    for case, title in (("none", "without artifacts"), ("all", "among all artifacts")):
        columns = [f"{event}, {case}" for event in EVENTS]
        table(f"Brain events kept {title}, %", ["", *EVENTS], _rows(results, columns))


def main():
    if not DATA:
        return
    mne.set_log_level("error")
    results = {}
    with threadpool_limits(1):
        for name, (method, cases) in METHODS.items():
            try:
                results[name] = [evaluate(method, seed, cases) for seed in SEEDS]
            except ModuleNotFoundError as error:
                print(f"Skipped {name}: it needs {error.name}.")
    report(results)
