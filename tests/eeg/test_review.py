"""Reviewing a cleaning in its report, in a browser."""

import base64
import json
from dataclasses import replace

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose

import bss
from bss.report import eeg_repairs
from bss.report.eeg import eeg_report

# The channel on which the drawn traces differ most, and where, as a share of the shaded span.
LARGEST_CHANGE = """picture => {
  const all = selector => [...picture.querySelectorAll(selector)];
  const [before, after] = [".before", ".after"].map(side => all(side).map(it => [...it.points]));
  const changes = before.flatMap((points, row) => points.map(
    (point, k) => ({row, x: point.x, size: Math.abs(point.y - after[row][k].y)})));
  const {row, x} = changes.reduce((a, b) => b.size > a.size ? b : a);
  const span = picture.querySelector("rect").getBBox();
  return [all("text[text-anchor=end]")[row].textContent, (x - span.x) / span.width];
}"""


def test_switches_apply_from_anywhere_and_can_be_undone(edf, tmp_path, command, open_page):
    out = tmp_path / "a b#c"
    command("clean", edf, "-o", out)
    first = json.loads((out / "séance 1_summary.json").read_text())
    samples = bss.eeg.load(out / edf.name).get_data()
    removed = [component["index"] for component in first["removed"]]
    gone, kept = removed[0], max(set(range(first["n_components"])) - set(removed))

    page = open_page(out / "séance 1_report.html")
    assert page.get_by_role("switch").count() == first["n_components"]
    assert page.get_by_role("switch", checked=True).count() == len(removed)
    page.get_by_label(f"Remove component {gone}").click()
    page.get_by_label(f"Remove component {kept}").press("Space")
    assert page.inner_text("#changes") == "2 changes"
    with page.expect_download() as download:
        page.click("#save")
    # As a browser names a second download.
    download.value.save_as(table := tmp_path / "Downloads/séance 1_components (1).tsv")

    applying = "clean", edf, "-o", out, "--components", table, "--overwrite", "--json"
    (second,) = json.loads(command(*applying)[1])["recordings"]
    assert command(*applying)[0] == 0  # its decomposition was replaced meanwhile
    assert {it["index"] for it in second["removed"]} == set(removed) ^ {gone, kept}
    assert second["repairs"] == first["repairs"]
    assert kept in mne.preprocessing.read_ica(out / "séance 1-ica.fif").exclude

    page = open_page(out / "séance 1_report.html")
    for index in (gone, kept):
        page.get_by_label(f"Remove component {index}").click()
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(table)
    assert json.loads(command(*applying)[1])["recordings"][0]["removed"] == first["removed"]
    assert_allclose(bss.eeg.load(out / edf.name).get_data(), samples, atol=2e-8)


def test_a_table_saved_without_changes_is_the_one_that_was_written(cleaned, tmp_path, open_page):
    cleaned.save_components(written := tmp_path / "rest_components.tsv")
    (path := tmp_path / "report.html").write_text(eeg_report(cleaned, "rest"), encoding="utf-8")
    page = open_page(path)
    with page.expect_download() as download:
        page.click("#save")
    assert download.value.suggested_filename == written.name
    assert download.value.path().read_bytes() == written.read_bytes()


def with_pops(cleaned, starts):
    """Return a result in which only pops of 0.5 s were repaired, and the recording before that."""
    original, repairs = cleaned.raw.copy(), []
    for k, start in enumerate(starts):
        row, first = k % len(original.ch_names), round(250 * start)
        original[row, first : first + 125] = original.get_data(row, first, first + 125) + 3e-4
        repairs.append(bss.eeg.Repair("electrode", start, start + 0.5, (original.ch_names[row],)))
    return replace(cleaned, repairs=repairs, rebuilt=[]), original


def test_each_repair_can_be_seen_where_it_is(cleaned, tmp_path, open_page):
    result, original = with_pops(cleaned, [0, 21, 45, 59.5])
    (path := tmp_path / "a.html").write_text(eeg_report(result, original=original), "utf-8")
    page = open_page(path)
    for k, repair in enumerate(result.repairs):
        if k:
            page.click("#later")
        said = f"{repair.start:.1f}\N{EN DASH}{repair.stop:.1f} s: electrode {repair.channels[0]}"
        assert page.inner_text("#spans") == said
        name, place = page.eval_on_selector("#repair-traces", LARGEST_CHANGE)
        assert name == repair.channels[0]
        assert -0.1 < place < 1.1
    assert page.is_disabled("#later")
    page.click("#timeline", position={"x": 2, "y": 10})
    assert page.is_disabled("#earlier")
    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("document.documentElement.scrollWidth <= 375")


@pytest.mark.parametrize("in_epochs", [False, True])
def test_too_many_repairs_cost_detail_and_none_is_left_out(cleaned, monkeypatch, in_epochs):
    monkeypatch.setattr(eeg_repairs, "MOST_VALUES", 9000)
    monkeypatch.setattr(eeg_repairs, "MOST_STRETCHES", 4)
    result, original = with_pops(cleaned, starts := np.arange(0, 60, 2.0))
    if in_epochs:
        original, epochs = (
            mne.make_fixed_length_epochs(raw.copy().set_annotations(None), 2, preload=True)
            for raw in (original, result.raw)
        )
        repairs = [replace(it, start=0, stop=0.5, epoch=k) for k, it in enumerate(result.repairs)]
        result = replace(result, recording=epochs, repairs=repairs)
    data = eeg_repairs.stretches(result, original)
    shown = data["stretches"]
    assert len(shown) <= 4
    assert sum(len(base64.b64decode(it["levels"])) for it in shown) <= 9000
    firsts = np.array([it["start"] for it in shown])[:, None]
    assert ((firsts <= starts) & (starts + 0.5 <= firsts + data["seconds"])).any(axis=0).all()
    assert_allclose(shown[0]["spans"][1][:2], (2, 2.5))
