import json
import re

import numpy as np
import pytest
import soundfile

from bss import audio, metrics

RATE = 16_000


@pytest.mark.parametrize("method", [None, "natural-gradient", "anica", "fastica"])
def test_three_real_talkers(command, data, wav, tmp_path, outputs, method):
    paths = sorted((data / "audio/speech").glob("libri*"))[:3]
    S = np.hstack([audio.load(path)[0][: 10 * RATE] for path in paths])
    x = S / S.std(axis=0) @ np.random.default_rng(0).standard_normal((3, 3))
    path, options = wav(0.9 * x / np.abs(x).max()), ["--method", method] if method else []
    assert command("separate", path, "-o", tmp_path / "out", "--no-report", *options)[0] == 0
    sources = outputs(tmp_path / "out")
    assert metrics.sir_from_signals(sources, S).mean() > (35 if method else 70)
    assert 0.03 < np.abs(sources).max(axis=0).min() <= np.abs(sources).max() < 1


def test_mix_separate_score(command, talkers, wav, tmp_path):
    dry = [wav(talker, f"talker {n}é.wav") for n, talker in enumerate(talkers.T[:2])]
    responses = audio.room_responses(2, 2, RATE)
    rirs = [wav(h, f"h{n}.wav", subtype="FLOAT") for n, h in enumerate(responses)]
    for model, options, least in ("instantaneous", [], 60), ("room", ["--rir", *rirs], 15):
        mixture, out = tmp_path / f"{model}.v1.wav", tmp_path / model
        assert command("mix", *dry, "-o", mixture, *options)[0] == 0
        summary = json.loads(command("separate", mixture, "-o", out, "--no-report", "--json")[1])
        assert summary == json.loads((out / "summary.json").read_text())
        assert (summary["version"], summary["model"], summary["quality"]) == (1, model, "good")
        scores = json.loads(command("score", out, "--truth", mixture, "--json")[1])
        assert min(scores["mean"].values()) > least
        assert scores["amari"] < 0.05
    code, text, _ = command("score", tmp_path / "instantaneous", "--references", *dry)
    assert code == 0
    assert all(word in text for word in ("Amari", "SI-SDR", "talker 1é.wav", "source_2.wav"))


def test_the_truth_of_a_matrix_rebuilds_the_mixture(command, talkers, wav, tmp_path):
    dry = wav(talkers[:30_000, 0], "a.wav"), wav(talkers[:20_000, 1:], "b.wav", 8000)
    assert command("mix", *dry, "-o", tmp_path / "m.wav", "--microphones", 3, "--seed", 4)[0] == 0
    matrix = np.array(json.loads((tmp_path / "m.truth.json").read_text())["matrix"])
    x, references = (audio.load(tmp_path / name)[0] for name in ("m.wav", "m.truth.wav"))
    assert x.shape == (40_000, 3)
    np.testing.assert_allclose(references @ matrix.T, x, atol=1e-5)


def test_mix_and_score_refuse_bad_input(command, talkers, wav, tmp_path):
    a, b, out = wav(talkers[:, 0], "a.wav"), wav(talkers[:, 1], "b.wav"), tmp_path / "m.wav"
    (tmp_path / "b.truth.json").write_text("[]")
    for arguments, cause in [
        (["mix", a, "-o", out], "two or more"),
        (["mix", a, wav(np.zeros(9000)), "-o", out], "silent"),
        (["mix", a, b, "-o", out, "--rir", a], "impulse responses"),
        (["mix", a, b, "-o", a, "--overwrite"], "replace the input"),
        (["mix", a, b, "-o", tmp_path / "m.mp3"], "WAV"),
        (["score", a, "--references", a, b], "estimate for each"),
        (["score", tmp_path, "--references", a, b], "no source_1.wav"),
        (["score", a, b, "--truth", a], "Cannot read"),
        (["score", a, b, "--truth", b], "not a truth file"),
    ]:
        code, _, errors = command(*arguments)
        assert (code, cause in errors) == (1, True), errors
    assert not out.exists()
    assert command("score", a)[0] == 2


def test_sources_that_would_clip_share_one_gain(command, desk, wav, tmp_path, outputs):
    command("separate", wav(5 * desk.x, subtype="FLOAT"), "-o", tmp_path / "out", "--no-report")
    sources, levels = outputs(tmp_path / "out"), np.sort(desk.references.std(axis=0))[::-1]
    gain = json.loads((tmp_path / "out/summary.json").read_text())["gain"]
    assert np.abs(sources).max() == pytest.approx(0.99, abs=1e-4)
    np.testing.assert_allclose(sources.std(axis=0), 5 * gain * levels, rtol=0.01)


def test_earlier_results_are_kept_or_wholly_replaced(command, desk, wav, tmp_path):
    arguments = "separate", wav(desk.x), "-o", (out := tmp_path / "out")
    command(*arguments)
    (out / "notes.txt").write_text("mine")
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    assert "--overwrite" in command(*arguments)[2]
    assert command(*arguments, "--overwrite")[0] == 0
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before
    command(*arguments, "--overwrite", "--sources", 2, "--no-report")
    left = {path.name for path in out.glob("[!.]*")}
    assert left == {"notes.txt", "source_1.wav", "source_2.wav", "summary.json"}


def test_bad_files_leave_a_message_and_nothing_else(command, desk, wav, tmp_path):
    (tmp_path / "none.wav").touch()
    (tmp_path / "text.wav").write_text("1,2\n3,4\n")
    cut = wav(desk.x, "cut.flac")
    cut.write_bytes(cut.read_bytes()[:50_000])
    for path, cause in [
        (tmp_path / "missing.wav", "No such file"),
        (tmp_path / "none.wav", "empty"),
        (wav(desk.x[:0], "header.wav"), "empty"),
        (tmp_path / "text.wav", "as audio"),
        (cut, "damaged"),
        (wav(desk.x[:, 0], "one.wav"), "one channel"),
        (wav(desk.x[:, [0, 0]], "twice.wav"), "identical"),
        (wav(desk.x[:2000], "brief.wav"), "too short"),
        (wav(np.zeros((9000, 33)), "wide.wav"), "limit is 32"),
        (wav(np.r_[desk.x, [[0, np.inf, 0]]], "inf.wav", subtype="FLOAT"), "infinity"),
        (wav(np.r_[desk.x, [[0, np.nan, 0]]], "nan.wav", subtype="FLOAT"), "NaN"),
    ]:
        code, _, errors = command("separate", path, "-o", tmp_path / "out")
        assert (code, cause in errors) == (1, True), errors
        assert not (tmp_path / "out").exists()


@pytest.mark.filterwarnings("default::bss.SeparationWarning")
def test_an_ica_method_on_a_room_is_warned_of(command, party, wav, tmp_path):
    options = "--method", "anica", "--no-report"
    code, text, errors = command("separate", wav(party.x), "-o", tmp_path / "out", *options)
    assert (code, "Quality: poor" in text, "Leave out --method" in errors) == (0, True, True)


@pytest.mark.filterwarnings("default::bss.SeparationWarning")
def test_every_audio_format_is_separated_or_refused(command, data, tmp_path):
    for path in [*data.glob("formats/wav_*/*"), *data.glob("formats/audio_other/*")]:
        code, _, errors = command(
            "separate", path, "-o", out := tmp_path / path.name, "--no-report"
        )
        if code == 0:
            assert soundfile.info(out / "source_1.wav").frames == soundfile.info(path).frames
        else:
            assert errors.startswith("Error:")
            assert path.parent.name != "wav_4ch"


def test_a_table_goes_to_the_table_reader(command, tmp_path):
    X = np.random.default_rng(0).laplace(size=(2000, 2)) @ [[1, 0.5], [0.3, 1]]
    np.savetxt(tmp_path / "x.csv", X, delimiter=",")
    assert command("separate", tmp_path / "x.csv", "-o", tmp_path / "out")[0] == 0
    assert {path.name for path in (tmp_path / "out").glob("[!.]*")} == {"sources.csv", "mixing.csv"}


def test_the_report_plays_in_a_browser(command, party, wav, tmp_path, open_page):
    paths = wav(party.x[:, 0], "<b>x.wav"), wav(party.x[4000:, 1], "late.wav")
    assert "started 0.250 s later" in command("separate", *paths, "-o", tmp_path / "out")[1]
    page = open_page(tmp_path / "out/report.html")
    assert "<b>x.wav" in page.inner_text("h1")
    assert "started 0.250 s later" in page.inner_text("#details")
    page.wait_for_function("[...document.querySelectorAll('audio')].every(a => a.readyState)")
    assert page.eval_on_selector_all("audio", "all => all.map(a => a.duration)") == [10] * 4
    assert page.eval_on_selector_all("img", "all => all.map(i => i.naturalWidth)") == [600] * 4
    page.click("h1")
    page.evaluate("document.querySelectorAll('audio')[2].play()")
    page.wait_for_function("document.querySelectorAll('audio')[2].currentTime > 0")
    page.evaluate("""() => {
        const [before, after] = document.querySelectorAll('#track-2 + .pair audio');
        before.currentTime = 7;
        after.play();
    }""")
    page.wait_for_function("document.querySelectorAll('audio')[2].paused")
    assert page.evaluate("document.querySelectorAll('audio')[3].currentTime") >= 7


def test_the_demo_runs_twice_and_spares_other_files(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, text, _ = command("demo")
    assert (code, text.splitlines()[-1]) == (0, "bss-demo/report.html")
    rows = {line.split()[0]: line.split()[1:] for line in text.splitlines() if line}
    assert all(float(rows[method][1]) > 35 for method in ("fastica", "anica", "natural-gradient"))
    assert "Sources: 3 from 2 channels" in text
    assert float(re.findall(r"SDR from \S+ to (\S+) dB", text)[-1]) > 9
    assert (tmp_path / "bss-demo/crowd_source_3.wav").exists()
    (mine := tmp_path / "bss-demo/source_4.wav").write_text("mine")
    assert command("demo")[0] == 0
    (changed := tmp_path / "bss-demo/mix.wav").write_text("mine too")
    assert command("demo")[0] == 1
    assert (mine.read_text(), changed.read_text()) == ("mine", "mine too")


def test_a_wav_that_was_cut_short_is_said_to_be(wav, desk, tmp_path):
    path = wav(desk.x)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    with pytest.warns(UserWarning, match="ends after 2.0 s"):
        audio.separate_files(path, tmp_path / "cut")
    path.write_bytes(whole[:40] + b"\xff" * 4 + whole[44:])  # as written to a pipe
    assert not audio.separate_files(path, tmp_path / "streamed").summary["warnings"]
