"""Who speaks when, and what the report makes of it."""

import numpy as np
import pytest

from bss import audio
from bss.audio.activity import find_activity
from bss.audio.excerpts import IN_ALL, choose_spans
from bss.audio.io.tracks import InMemory
from bss.report import timeline
from bss.report.audio import write_report

RATE = 16_000


def seconds_within(spans, low, high):
    return sum(max(min(stop, high) - max(start, low), 0) for start, stop in spans)


@pytest.mark.parametrize("level", [1e-20, 1, 1e20])
def test_leakage_and_hiss_are_not_speech(talkers, level):
    """The first talks for 6 s and the second from 4 s on, 10 dB softer. The third is silent."""
    time = np.arange(len(talkers)) / RATE
    dry = talkers.T[:2] / talkers.T[:2].std(axis=1, keepdims=True) * [time < 6, 0.3 * (time > 4)]
    tracks = np.array([[1, 0.3], [0.15, 1], [0.1, 0.1]]) @ dry
    tracks += 0.003 * np.random.default_rng(0).standard_normal(tracks.shape)
    first, second, third = find_activity(InMemory(level * tracks), RATE)
    assert (seconds_within(first, 6.1, 10), seconds_within(second, 0, 3.9), third) == (0, 0, [])
    assert min(seconds_within(first, 0, 6), seconds_within(second, 4, 10)) > 4.5
    assert min(seconds_within(first, 4, 6), seconds_within(second, 4, 6)) > 1


def test_silence_has_no_activity():
    assert find_activity(InMemory(np.zeros((2, 9000))), RATE) == [[], []]


def test_an_hour_of_eight_tracks_is_played_and_drawn_within_bounds():
    hosts = [[(start + 1.0 * k, start + k + 1.2) for start in range(0, 3590, 7)] for k in range(6)]
    activity = [*hosts, [(3598.0, 3599.5)], []]
    chosen = choose_spans(activity, 3600)
    assert sum(seconds_within(spans, 0, 3600) for spans in chosen) <= IN_ALL + 1e-6
    for spans, active in zip(chosen[:7], activity, strict=False):
        assert all(
            stop <= 3600 and seconds_within(active, start, stop) > 1 for start, stop in spans
        )
    assert chosen[0][0][0] < 1200 and chosen[0][-1][0] > 2300 and chosen[7]
    assert timeline.lane(activity[6], 3600) == "M999 0H1000V1H999z"
    assert timeline.lane(hosts[0] * 20, 3600).count("M") <= timeline.COLUMNS / 2


def test_the_report_plays_a_late_talker_and_shows_the_verdicts(wav, talkers, tmp_path, open_page):
    late = np.pad(talkers[: 3 * RATE, 1], (35 * RATE, 2 * RATE))
    x = np.c_[np.tile(talkers[:, 0], 4), late][::2] @ [[0.5, 0.3], [0.3, 0.5]]
    results = audio.separate_files(wav(x, rate=8000), tmp_path / "out")
    summary, excerpt = results.summary, results.excerpts[1]
    active = summary["sources"][1]["active_seconds"]
    assert 2 < seconds_within(active, 0, 40) == seconds_within(active, 34.9, 38.1)
    ((start, stop),) = excerpt.spans
    assert 34 <= start < 36
    heard = x[round(start * 8000) : round(stop * 8000), summary["sources"][1]["microphone"] - 1]
    assert np.corrcoef(excerpt.before, heard)[0, 1] > 0.99
    assert np.corrcoef(excerpt.after, late[::2][round(start * 8000) :][: len(heard)])[0, 1] > 0.99

    summary["sources"][0] |= {"kind": "talker", "quality": "fair", "estimated_sir_db": 10.6}
    summary["sources"][1] |= {"kind": "noise", "quality": "unknown", "estimated_sir_db": None}
    summary["sources"][0]["input"] = 10 * "Anna_" + ".wav"
    summary["changes_seconds"] = [30.0]
    summary["stretches"] = [
        {"start_seconds": 0, "stop_seconds": 30, "quality": "good"},
        {"start_seconds": 30, "stop_seconds": 40, "quality": "poor"},
    ]
    write_report(tmp_path / "page.html", results, [])
    page = open_page(tmp_path / "page.html")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    talker, noise = page.locator("#tracks tr").all_inner_texts()[1:]
    assert all(word in talker for word in ("Anna_", "talker", "fair 11 dB"))
    assert "noise" in noise and "unknown" not in noise
    lane = page.locator(".lane").last.bounding_box()
    for selector, place in ("path.poor", 0.75), (".change", 0.75), ("path.active", 35 / 40):
        left = page.locator(selector).last.bounding_box()["x"]
        assert (left - lane["x"]) / lane["width"] == pytest.approx(place, abs=0.02)
