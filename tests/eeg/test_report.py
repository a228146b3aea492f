import mne

import bss
from bss.report.eeg import eeg_report


def test_every_component_is_shown_and_explained(cleaned, tmp_path, open_page):
    (path := tmp_path / "report.html").write_text(eeg_report(cleaned), encoding="utf-8")
    page = open_page(path)
    for part in (".map image", ".spectrum polyline", ".course polyline", ".reason"):
        boxes = page.eval_on_selector_all(part, "all => all.map(it => it.getBoundingClientRect())")
        assert len(boxes) == 19
        assert all(box["width"] > 90 and box["height"] > 10 for box in boxes)
    first = cleaned.removed[0]
    assert first.reason in page.inner_text(f"#component-{first.index}.removed")
    assert page.locator("#traces .before").first.is_visible()
    page.uncheck("#before")
    assert not page.locator("#traces .before").first.is_visible()
    assert page.locator("#traces .after").first.is_visible()


def test_names_stay_text_and_the_patient_stays_out(small, command, tmp_path, open_page):
    small.rename_channels({name: f"<b>{k}" for k, name in enumerate(small.ch_names)})
    small.info["subject_info"] = {"his_id": "MRN4711", "first_name": "Ann", "last_name": "Quill"}
    small.set_meas_date(1_000_000_000).export(edf := tmp_path / "<i>a.edf")
    assert b"MRN4711" in edf.read_bytes()
    command("clean", edf, "-o", out := tmp_path / "out")
    page = open_page(out / "<i>a_report.html")
    assert page.locator("b, i").count() == 0
    assert "<b>0" in page.text_content("#traces")
    for path in set(out.iterdir()) - {out / edf.name}:
        assert not any(secret in path.read_bytes() for secret in (b"MRN4711", b"Quill", b"2001-09"))
    assert mne.preprocessing.read_ica(out / "<i>a-ica.fif").info["meas_date"] is None


def test_split_evidence_shows_both_sides(simulated, tmp_path, open_page):
    cleaned = bss.eeg.clean(simulated.raw, thresholds=bss.eeg.Thresholds(eye_field=1))
    (path := tmp_path / "report.html").write_text(eeg_report(cleaned), encoding="utf-8")
    page, doubtful = open_page(path), cleaned.split[0]
    for side, texts in (("for", doubtful.evidence_for), ("against", doubtful.evidence_against)):
        shown = page.locator(f"#component-{doubtful.index}.split .{side} li").all_inner_texts()
        assert shown == list(texts) != []
