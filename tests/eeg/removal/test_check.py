"""The check on estimates, given ones that are wrong."""

from dataclasses import replace

import numpy as np
import pytest

import bss
from bss.eeg.artifacts.source import Estimate, Source
from bss.eeg.preprocessing.joins import NO_EVENTS
from bss.eeg.removal.check import checked
from bss.eeg.removal.effect import measure
from bss.signal.filters import band
from bss.signal.statistics import standardised

RATE = 200
TIMES = np.arange(60 * RATE) / RATE
EVENT = 10 * np.sin(2 * np.pi * 3 * TIMES) * (np.abs(TIMES - 30) < 4)


def noise(seed):
    return standardised(band(np.random.default_rng(seed).standard_normal(len(TIMES)), RATE, 1, 8))


def beside(brain):
    return Source(
        brain,
        brain,
        RATE,
        NO_EVENTS,
        bss.eeg.Thresholds(),
        NO_EVENTS,
        NO_EVENTS,
        False,
        False,
        True,
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_a_copy_of_a_brain_event_is_put_back(sign):
    artifact, put_back = checked(Estimate(sign * 0.5 * EVENT), beside(noise(0) + EVENT))
    assert artifact.var() < 0.02 * np.var(0.5 * EVENT)
    assert 7 < put_back.sum() / RATE < 9


def test_a_large_artifact_goes_although_traces_of_it_stay():
    artifact, put_back = checked(Estimate(10 * EVENT), beside(noise(0) + EVENT))
    assert not put_back.any()
    assert np.array_equal(artifact, 10 * EVENT)


def test_an_independent_artifact_is_hardly_ever_put_back():
    flags = [checked(Estimate(noise(seed)), beside(noise(100 + seed)))[1] for seed in range(20)]
    assert np.mean(flags) < 0.01


@pytest.mark.parametrize(("size", "goes"), [(0.2, 1), (1, 0)])
def test_what_is_only_presumed_goes_if_it_is_little_of_the_eeg(size, goes):
    estimate, source = Estimate(0 * TIMES, size * noise(1)), beside(noise(0))
    assert np.std(checked(estimate, source)[0]) == pytest.approx(goes * size, abs=0.02)
    vouched_for = replace(source, throughout=True)
    assert np.array_equal(checked(estimate, vouched_for)[0], estimate.presumed)


def test_no_more_than_all_of_the_power_can_have_gone(cleaned):
    assert 0.5 < measure(cleaned.prepared, -3 * cleaned.prepared.X, 0).changed < 1
