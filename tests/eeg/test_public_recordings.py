import numpy as np
import pytest

import bss
from benchmarks.eeg import REAL, real_effect


@pytest.mark.parametrize("name", REAL)
def test_blinks_go_and_alpha_stays_in_the_written_file(data, command, tmp_path, name):
    assert command("clean", data / "eeg" / name, "-o", tmp_path, "--no-report")[0] == 0
    gone, alpha = real_effect(name, *(bss.eeg.load(f / name) for f in (data / "eeg", tmp_path)))
    assert gone > 88
    assert abs(alpha) < 5


def test_a_recording_that_was_cleaned_before_hardly_changes(data):
    raw = bss.eeg.load(data / "eeg/Subject00_1.edf")
    change = bss.eeg.clean(raw).raw.get_data("eeg") - raw.get_data("eeg")
    assert np.var(change) < 0.01 * np.var(raw.get_data("eeg"))


@pytest.mark.parametrize("name", ["eeglab_data_epochs_ica.set", "biosemi_16ch_60s.bdf"])
def test_others_are_cleaned(data, command, tmp_path, name):
    assert command("clean", data / "eeg" / name, "-o", tmp_path)[::2] == (0, "")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("eeg/eeg_32ch_raw.fif", "too short"),
        ("eeg/meg_eeg_4d_raw.fif", "too short"),
        ("eeg/brainvision_mne/test.vhdr", "too short"),
        ("eeg/eeglab_data.fdt", "Give its header"),
        ("formats/headset_csv/muse_monitor.csv", "samples a second"),
    ],
)
def test_others_are_refused(data, command, tmp_path, name, reason):
    code, _, errors = command("clean", data / name, "-o", tmp_path)
    assert (code, list(tmp_path.iterdir())) == (1, [])
    assert reason in errors
