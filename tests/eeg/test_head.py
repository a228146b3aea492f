"""Positions, pairs of electrodes, and the reference."""

import mne
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.transform import Rotation

import bss
from benchmarks.brain_events import bipolar
from bss.eeg.channels import describe, electrodes_of
from bss.eeg.head import Head


def placed(raw, turn, names):
    positions = (describe(raw.info).positions - [0, 0.015, 0.045]) @ turn
    montage = mne.channels.make_dig_montage(
        dict(zip(names, positions, strict=True)), coord_frame="head"
    )
    return mne.io.RawArray(raw.get_data(), mne.create_info(names, 250, "eeg")).set_montage(montage)


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_blinks_go_whichever_way_the_positions_face(simulated, cleaned, degrees, named):
    turn = Rotation.from_euler("z", degrees, degrees=True).as_matrix()
    names = simulated.raw.ch_names if named else [f"E{k}" for k in range(19)]
    raw = placed(simulated.raw, turn, names)
    turned = bss.eeg.clean(raw)
    assert [c.label for c in turned.removed] == [c.label for c in cleaned.removed]
    assert turned.effect.blinks_gone > 0.95
    assert any("turned" in sentence for sentence in turned.summary()) == bool(degrees)
    assert turned.raw.get_montage() == raw.get_montage()


@pytest.mark.parametrize("name", ["biosemi64", "easycap-M1", "mgh70", "colin27_1020"])
def test_positions_that_face_forwards_are_left_alone(name):
    montage = mne.channels.make_standard_montage(name)
    info = mne.create_info(montage.ch_names, 100, "eeg").set_montage(montage)
    assert not describe(info).realigned


@pytest.mark.parametrize("name", ["Fp1-F7", "FP1-F7", "EEG Fp1-F7", "Fp1 - F7", "FP1-F7-1"])
def test_spellings_of_a_pair(name):
    assert electrodes_of(name) == ("fp1", "f7")


def test_a_field_fits_alike_in_any_reference_and_in_bipolar_channels(simulated, cleaned):
    blink = cleaned.prepared.blink_map[:, None]
    pairs = bipolar(mne.io.RawArray(blink, simulated.raw.info))
    head, paired = Head.of(describe(simulated.raw.info)), Head.of(describe(pairs.info))
    assert head.eye_fit(blink) == pytest.approx(head.eye_fit(blink - blink[5]))
    assert paired.eye_fit(pairs.get_data()) == pytest.approx(head.eye_fit(blink), abs=0.03)
    assert head.eye_fit(blink) > 0.9 > 0.6 > head.eye_fit(np.roll(blink, 2))
    assert (head.bipolar, paired.bipolar) == (False, True)


def test_a_flat_reference_is_not_bad_but_a_dead_electrode_is():
    verdicts = []
    for seed in range(3):
        raw = bss.eeg.simulate(19, 20, seed).raw
        for name in ("Cz", "Fz", "P3", "O2"):
            X, row = raw.get_data(), raw.ch_names.index(name)
            referenced = bss.eeg.clean(mne.io.RawArray(X - X[row], raw.info))
            assert not referenced.raw.get_data(name).any()
            X -= X[raw.ch_names.index("T7")] + 1e-5 * np.sin(raw.times)
            X[row] = 0
            dead = bss.eeg.clean(mne.io.RawArray(X, raw.info))
            verdicts.append((not referenced.bad_channels, name in dead.bad_channels))
    assert (np.mean(verdicts, axis=0) > 0.9).all()


@pytest.mark.parametrize("format", [[], ["--format", "fif"]])
def test_bad_channels_are_marked_in_the_result(small, command, tmp_path, format):
    X = small.get_data()
    X[3] = np.random.default_rng(0).normal(0, 1e-3, X.shape[1])
    raw = mne.io.RawArray(X, small.info)
    raw.info["bads"] = ["P8"]
    cleaned = bss.eeg.clean(raw)
    assert (cleaned.raw.info["bads"], raw.info["bads"]) == (["P8", "C4"], ["P8"])
    cleaned.save_components(table := tmp_path / "a_components.tsv")
    assert bss.eeg.clean(raw, components=table).bad_channels == cleaned.bad_channels
    assert_array_equal(cleaned.raw.get_data("C4")[0], X[3])

    path = tmp_path / ("a_raw.edf" if format else "a_raw.fif")
    raw.export(path) if format else raw.save(path)
    assert command("clean", path, "-o", tmp_path / "out", "--no-report", *format)[0] == 0
    assert "C4" in mne.io.read_raw(tmp_path / "out/a_raw.fif").info["bads"]


def test_blinks_that_no_turn_explains_stay_with_a_warning(simulated):
    upside_down = placed(simulated.raw, np.eye(3)[[0, 2, 1]], [f"E{k}" for k in range(19)])
    (warning,) = bss.eeg.clean(upside_down).warnings()
    assert "`montage`" in warning
