import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bss

RATE = 250
CLOCKS = {
    "timestamps": lambda k: f"{1.6e9 + k / RATE:.3f}",
    "Time (ms)": lambda k: f"{4 * k}",
    "time": lambda k: f"{4 * k + 3000 * (k > 2000)}",
    "TimeStamp": lambda k: f"2020-01-02 10:{k // 15_000:02}:{k / RATE % 60:06.3f}",
}


def save(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def cells(small):
    return [[f"{value:.2f}" for value in row] for row in 1e6 * small.get_data().T]


@pytest.mark.parametrize("clock", CLOCKS)
def test_the_rate_follows_from_a_clock(small, tmp_path, clock):
    rows = [[CLOCKS[clock](k), *row] for k, row in enumerate(cells(small))]
    raw = bss.eeg.load(save(tmp_path / "a.csv", [[clock, *small.ch_names], *rows]))
    assert (raw.info["sfreq"], raw.ch_names) == (RATE, small.ch_names)
    assert_allclose(raw.get_data(), small.get_data(), atol=1e-8)


def test_a_bare_table_needs_its_rate(small, tmp_path):
    path = save(
        tmp_path / "a.dat", [[k % 256, *row, k // 900] for k, row in enumerate(cells(small))]
    )
    with pytest.raises(bss.InputError, match="--rate"):
        bss.eeg.load(path)
    raw = bss.eeg.load(path, rate=RATE, channels=small.ch_names)
    assert raw.ch_names == small.ch_names
    assert raw.get_montage() is not None


def test_a_steep_drift_is_no_clock(small, tmp_path):
    np.savetxt(path := tmp_path / "a.txt", 1e6 * small.get_data().T + 3 * np.arange(7500)[:, None])
    assert len(bss.eeg.load(path, rate=RATE).ch_names) == 6


def test_a_spreadsheet_changes_nothing_and_other_columns_pass(small, tmp_path, command):
    header = ["time", *small.ch_names, "Accel X", "marker", "label"]
    rows = [
        [f"{k / RATE:.3f}", *row, f"{np.sin(k):.3f}", "" if k % 500 else "7", "eyes open, still"]
        for k, row in enumerate(cells(small))
    ]
    rows.insert(300, ["1.198", *[""] * 8, "/muse/elements/blink"])
    german = [[cell.replace(".", ",") for cell in row] for row in rows]
    plain = save(tmp_path / "a.csv", [header, *rows])
    saved = save(tmp_path / "b.csv", [["Session 3", *[""] * 9], [], header, *german], delimiter=";")
    quoted = save(tmp_path / "c.csv", [header, *german])
    assert command("clean", plain, saved, quoted, "-o", tmp_path / "out", "--jobs", 1)[0] == 0
    first, *others = (bss.eeg.load(tmp_path / "out" / f"{name}.csv").get_data() for name in "abc")
    assert_allclose(others, [first] * 2)
    assert first[0].std() < 0.6 * small.get_data()[0].std()
    written = list(csv.reader((tmp_path / "out/a.csv").read_text("utf-8-sig").splitlines()))
    assert [[row[0], *row[7:]] for row in written] == [[r[0], *r[7:]] for r in [header, *rows]]


def test_a_signal_that_is_left_out_for_its_name_is_mentioned(small, tmp_path, command):
    path = save(tmp_path / "a.csv", [[*small.ch_names[:5], "left ear"], *cells(small)])
    output = command("clean", path, "--rate", RATE, "-o", tmp_path / "out", "--no-report")[1]
    assert "(see --channels): left ear." in output


def test_a_gap_in_a_channel_is_named(small, tmp_path):
    rows = cells(small)
    rows[40][2] = ""
    with pytest.raises(bss.InputError, match=r"row 42, column 3 \(C3\)"):
        bss.eeg.load(save(tmp_path / "a.csv", [small.ch_names, *rows]), rate=RATE)


@pytest.mark.parametrize(
    ("name", "rate", "n_channels"),
    [
        ("muse_lsl.csv", 256, 4),
        ("openbci_v5_excerpt.txt", 250, 8),
        ("openbci_legacy_excerpt.txt", 250, 8),
    ],
)
def test_public_tables(data, name, rate, n_channels):
    raw = bss.eeg.load(data / "formats/headset_csv" / name)
    assert (raw.info["sfreq"], len(raw.get_data("eeg"))) == (rate, n_channels)
    cleaned = bss.eeg.clean(raw)
    assert cleaned.effect.blinks_gone > 0.85
    assert [component.label for component in cleaned.removed].count("eye") == 1
