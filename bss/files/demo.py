"""The steps of `bss demo`."""

import time
from pathlib import Path
from typing import Any

from bss import audio, metrics
from bss.arrays import Real
from bss.audio.description import describe
from bss.audio.export import write_results
from bss.audio.io import files
from bss.audio.options import Options
from bss.outputs import Destination, envelope
from bss.report.audio import write_report
from bss.separation.settings import METHODS

RECORD = "demo.json"
NAMES = ("mix.wav", "source_1.wav", "source_2.wav", "source_3.wav", "room_mix.wav",
         "room_source_1.wav", "room_source_2.wav", "report.html", "crowd_mix.wav",
         "crowd_source_1.wav", "crowd_source_2.wav", "crowd_source_3.wav",
         "crowd_report.html")  # fmt: skip


def demonstrate(output: Path) -> dict[str, Any]:
    """Write the demonstration's files, and return its scores as `--json` prints them."""
    talkers, rate = audio.demo_talkers()
    # An earlier demonstration is worth nothing to keep.
    with Destination(output, RECORD).publishing(NAMES, overwrite=True) as draft:
        room = _party(draft.folder, "room", "report.html", talkers[:, :2], rate)
        crowd = _party(draft.folder, "crowd", "crowd_report.html", talkers, rate)
        desk = _desk(draft.folder, talkers, rate)
    return envelope.DEMO.around(
        desk=desk,
        room=room,
        crowd=crowd,
        report=str(output / "report.html"),
        crowd_report=str(output / "crowd_report.html"),
    )


def _desk(folder: Path, talkers: Real, rate: int) -> list[dict[str, Any]]:
    """Score each method, and write the sources that the default one finds."""
    files.save(folder / "mix.wav", audio.mix(talkers).x, rate, "PCM_16")
    x, rows = audio.load(folder / "mix.wav")[0], []
    audio.separate(x, rate, method=METHODS[0])  # so that imports and compiling are not timed
    for method in (*reversed(METHODS), None):
        start = time.perf_counter()
        found = audio.separate(x, rate, method=method)
        seconds = time.perf_counter() - start
        amari = metrics.amari_from_signals(found.sources, talkers)
        sir = float(metrics.sir_from_signals(found.sources, talkers).mean())
        rows.append({"method": found.method, "amari": amari, "sir": sir, "seconds": seconds})
    gain = files.gain_against_clipping(abs(found.sources).max())
    for number, source in enumerate(found.sources.T, start=1):
        files.save(folder / f"source_{number}.wav", gain * source[:, None], rate)
    return rows


def _party(folder: Path, name: str, report: str, talkers: Real, rate: int) -> dict[str, Any]:
    """Separate talkers on two microphones, and return the summary with scores before and after."""
    count = talkers.shape[1]
    mixture = audio.mix(talkers, audio.room_responses(count, 2, rate), noise_db=-60)
    files.save(path := folder / f"{name}_mix.wav", mixture.x, rate, "PCM_16")
    results = write_results([path], folder, Options(), progress=False)
    (folder / "summary.json").unlink()
    room = results.summary
    room["inputs"][0]["path"] = path.name
    for source in room["sources"]:
        source["file"] = (folder / source["file"]).rename(folder / f"{name}_{source['file']}").name
    for when, signals in ("before", mixture.x[:, [0] * count]), ("after", results.after.T):
        scores = metrics.bss_eval(signals, mixture.references)
        room[when] = {"sir": float(scores.sir.mean()), "sdr": float(scores.sdr.mean())}
    write_report(folder / report, results, findings(room))
    return room


def findings(room: dict[str, Any]) -> list[tuple[str, str]]:
    sir, sdr = (f"{room['before'][s]:z.1f} to {room['after'][s]:z.1f} dB" for s in ("sir", "sdr"))
    return [*describe(room), ("Against the truth", f"SIR rose from {sir}, and SDR from {sdr}")]
