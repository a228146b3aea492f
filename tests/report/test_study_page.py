"""The page for many recordings, in a browser, and which of them it puts first."""

from dataclasses import replace

import numpy as np
import pytest

from bss.report.oddities import Entry, odd_first
from bss.report.study import study_page


def usual_study(n, seed=0):
    """Recordings that differ as healthy ones of one lab do."""
    rng = np.random.default_rng(seed)
    return [
        Entry(
            f"sub-{k:02}",
            n_eeg=32,
            rate=250,
            seconds=600,
            alpha_change=rng.normal(-0.03, 0.03),
            power_removed=rng.uniform(0.05, 0.4),
            bad_channels=["T7", "T8", "Oz"][: rng.integers(3)],
            repaired=rng.uniform(0, 0.15),
            marked_bad=rng.exponential(0.004),
        )
        for k in range(n)
    ]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"bad_channels": list("abcdefgh")}, "25% of the channels are bad"),
        ({"marked_bad": 0.08}, "8% of the time was marked as bad"),
        ({"repaired": 0.45}, "45% of the time was repaired"),
        ({"alpha_change": -0.3}, "Alpha power changed by 30%"),
        ({"rate": 500}, "500 samples a second, where most have 250"),
        ({"warnings": ["Much of the blinks is left."]}, "Much of the blinks"),
    ],
)
def test_an_odd_recording_comes_first_with_its_reason(change, reason):
    entries = usual_study(20)
    entries[13] = replace(entries[13], **change)
    (first, reasons), *_ = odd_first(entries)
    assert (first.name, len(reasons)) == ("sub-13", 1)
    assert reason in reasons[0]


def test_usual_recordings_are_seldom_called_odd():
    rows = [row for seed in range(50) for row in odd_first(usual_study(4 + seed % 20, seed))]
    assert np.mean([bool(reasons) for _, reasons in rows]) < 0.01


def test_failures_lead_names_stay_text_and_links_work(tmp_path, open_page):
    entries = [replace(entry, warnings=["No units."]) for entry in usual_study(5)]
    entries[3] = replace(entries[3], name="<b>a #1", report="x y/a #1.html", marked_bad=0.5)
    entries.append(Entry("sub-99", error="It is <i>truncated."))
    (path := tmp_path / "summary.html").write_text(study_page(entries, "<u>"), encoding="utf-8")
    page = open_page(path)
    kinds = page.eval_on_selector_all("tbody tr", "rows => rows.map(it => it.className)")
    assert kinds == ["failed", "odd"] + 4 * ["usual"]
    assert page.locator("b, i, u").count() == 0
    assert page.inner_text("body").count("No units.") == 1
    assert page.eval_on_selector(".odd a", "a => a.href") == (tmp_path / "x y/a #1.html").as_uri()
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
