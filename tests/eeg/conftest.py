import os

import mne
import pytest

import bss

mne.set_log_level("error")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # also where a test runs mne-icalabel itself


@pytest.fixture(scope="session")
def simulated():
    return bss.eeg.simulate(19, 60, seed=1)


@pytest.fixture(scope="session")
def cleaned(simulated):
    return bss.eeg.clean(simulated.raw)


@pytest.fixture
def small():
    """Six channels, too few for ICLabel, with an event; quick to clean."""
    raw = bss.eeg.simulate(6, 30, seed=2).raw
    return raw.set_annotations(mne.Annotations([1.2], [0.4], ["go"]))


@pytest.fixture
def edf(small, tmp_path):
    small.export(path := tmp_path / "séance 1.edf")
    return path
