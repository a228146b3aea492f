import csv
import json
import shutil

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose

import bss
from bss.files import clean as clean_file
from bss.files import study
from bss.files.job import Job

ENDINGS = (".edf", "-ica.fif", "_components.tsv", "_report.html", "_summary.json")


def test_one_file(command, edf, tmp_path):
    code, output, errors = command("clean", edf, "-o", out := tmp_path / "out")
    assert (code, errors) == (0, "")
    assert "% gone" in output
    assert {path.name for path in out.glob("[!.]*")} == {edf.stem + ending for ending in ENDINGS}
    assert (out / edf.name).read_bytes()[:256] == edf.read_bytes()[:256]
    expected = bss.eeg.clean(bss.eeg.load(edf)).raw.get_data()
    assert_allclose(bss.eeg.load(out / edf.name).get_data(), expected, atol=2e-8)
    assert mne.preprocessing.read_ica(out / f"{edf.stem}-ica.fif").exclude

    assert "already done" in command("clean", edf, "-o", out)[1]
    assert "--overwrite" in command("clean", edf, "-o", out, "--remove", "whole")[2]
    code, output, _ = command("clean", edf, "-o", out, "--overwrite", "--no-report", "--json")
    assert json.loads(output)["recordings"][0]["effect"]["blinks_gone"] > 0.88
    assert not list(out.glob("*.html"))


def test_another_format(command, edf, tmp_path):
    assert command("clean", edf, "-o", tmp_path, "--format", "brainvision", "--no-report")[0] == 0
    assert bss.eeg.load(edf.with_suffix(".vhdr")).n_times == 7500


def test_the_input_is_never_replaced(command, edf):
    before = edf.read_bytes()
    code, _, errors = command("clean", edf, "-o", edf.parent, "--overwrite")
    assert (code, edf.read_bytes()) == (1, before)
    assert "replace the input" in errors


def test_bad_input_leaves_nothing(command, edf, tmp_path):
    edf.write_bytes(edf.read_bytes()[:-999])
    code, _, errors = command("clean", edf, "-o", tmp_path / "out")
    assert code == 1
    assert "truncated" in errors
    assert not (tmp_path / "out").exists()
    assert command("clean", edf, "-o", tmp_path / "out", "--remove", "some")[0] == 2


def test_a_table_edited_in_place_is_applied_without_a_fit(command, edf, tmp_path, monkeypatch):
    command("clean", edf, "-o", out := tmp_path / "out")
    table = out / f"{edf.stem}_components.tsv"
    table.write_text(edited := table.read_text().replace("\tbad\t", "\tGood \t"))
    monkeypatch.setattr("bss.eeg.pipeline.fit", None)
    assert "--components" in command("clean", edf, "-o", out)[2]
    code, _, errors = command("clean", edf, "-o", out, "--components", table, "--overwrite")
    assert code == 0
    assert "blinks is left" in errors
    assert (out / edf.name).read_bytes() == edf.read_bytes()
    assert table.read_text() == edited


@pytest.fixture
def saved(small, tmp_path):
    cleaned = bss.eeg.clean(small)
    cleaned.save_components(table := tmp_path / "a_components.tsv")
    return cleaned, table


@pytest.mark.parametrize("delimiter", ["\t", ";", ","])
def test_a_spreadsheet_and_the_order_of_channels_change_nothing(small, saved, delimiter):
    cleaned, table = saved
    header, *rows = csv.reader(table.read_text().splitlines(), delimiter="\t")
    rows = [[cell.replace(".", ",") for cell in row] for row in reversed(rows)]
    rows[2][4] = "looks like alpha;\nask Sam"
    with table.open("w", encoding="utf-8-sig", newline="") as file:
        lines = [["checked on Monday"], [], header, *rows, [""] * 8]
        csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows(lines)
    again = bss.eeg.clean(small.reorder_channels(small.ch_names[::-1]), components=table)
    assert_allclose(again.raw.get_data()[::-1], cleaned.raw.get_data(), atol=1e-10)


def test_another_recordings_decomposition_is_refused(small, saved):
    for other in (bss.eeg.simulate(6, 30, seed=3).raw, small.drop_channels("C3")):
        with pytest.raises(bss.InputError, match="another recording"):
            bss.eeg.clean(other, components=saved[1])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\tbad\t", "\tyes\t", "row 2: the status"),
        ("\teye\t", "\tnose\t", "ic_type"),
        ("\n1\t", "\n0\t", "once"),
        ("\n1\t", "\n#1\t", "no row for component 1"),
        ("\tv1-", "\tv1-0", "another decomposition"),
        ("status\t", "state\t", "no header"),
    ],
)
def test_mistakes_in_the_table(small, saved, old, new, message):
    saved[1].write_text(saved[1].read_text().replace(old, new))
    with pytest.raises(bss.InputError, match=message):
        bss.eeg.clean(small, components=saved[1])


def test_many_files(command, edf, tmp_path):
    inputs = [tmp_path / name / "rest.edf" for name in ("s1", "s2")]
    for path in inputs:
        path.parent.mkdir()
        shutil.copy(edf, path)
    (broken := tmp_path / "=broken.edf").write_bytes(b"0" * 999)
    arguments = (
        "clean",
        inputs[0],
        broken,
        inputs[1],
        "-o",
        (out := tmp_path / "out"),
        "--no-report",
    )
    code, output, errors = command(*arguments, "--jobs", 2)
    assert (code, output.count("cleaned"), errors.count("Error: ")) == (1, 2, 1)
    assert (out / "s1/rest.edf").read_bytes() == (out / "s2/rest.edf").read_bytes()

    (out / "s2/rest.edf").unlink()
    shutil.copy(edf, broken)
    assert command(*arguments, "--jobs", 1)[0] == 0
    rows = csv.DictReader((out / "summary.tsv").read_text().splitlines(), delimiter="\t")
    assert [row["status"] for row in rows] == ["already done", "cleaned", "cleaned"]


def test_the_summary_of_many_files_tells_of_meg(command, small, edf, tmp_path):
    small.set_channel_types({"P8": "mag"}, on_unit_change="ignore").save(tmp_path / "meg_raw.fif")
    output = command("clean", tmp_path, "-o", tmp_path / "out", "--jobs", 1, "--no-report")[1]
    for text in (output, (tmp_path / "out/summary.tsv").read_text()):
        (line,) = (line for line in text.splitlines() if "1 MEG channels passed through" in line)
        assert "meg_raw.fif" in line


def test_namesakes_in_one_folder_and_companions(tmp_path):
    paths = study.recordings([tmp_path / n for n in ("a.edf", "a.vhdr", "a.eeg", "a.edf")])
    jobs = study.plan(paths, tmp_path / "out", Job(tmp_path, tmp_path).options, None, False)
    assert [job.folder.name for job in jobs] == ["a_edf", "a_vhdr"]


def test_a_long_recording_is_cleaned_on_disk(command, edf, tmp_path, monkeypatch):
    command("clean", edf, "-o", tmp_path / "usual", "--no-report")
    kinds, clean = [], clean_file.clean
    monkeypatch.setattr(clean_file, "MOST_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr(clean_file, "clean", lambda *a, **k: kinds.append(c := clean(*a, **k)) or c)
    assert command("clean", edf, "-o", tmp_path / "long", "--no-report")[0] == 0
    assert isinstance(kinds[0].raw._data, np.memmap)
    usual, long = ({p.name: p for p in (tmp_path / n).iterdir()} for n in ("usual", "long"))
    assert usual.keys() == long.keys()
    assert usual[edf.name].read_bytes() == long[edf.name].read_bytes()
