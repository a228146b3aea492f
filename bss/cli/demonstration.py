"""The steps of `bss demo`."""

import hashlib
import json
import re
import time
from pathlib import Path
from typing import Any

from bss import audio, metrics
from bss.arrays import Array
from bss.audio import files
from bss.audio.description import describe
from bss.audio.options import Options
from bss.audio.results import write_results
from bss.cli.text import print_columns, print_findings
from bss.outputs import publishing
from bss.report.audio import write_report
from bss.separation.settings import METHODS

MANIFEST = "demo.json"
NAMES = r"(room_)?mix\.wav|source_[123]\.wav|room_source_[12]\.wav|report\.html|demo\.json"


def demonstrate(output: Path, overwrite: bool) -> dict[str, Any]:
    """Write the demonstration's files, and return its scores as `--json` prints them."""
    talkers, rate = audio.demo_talkers()
    with publishing(output, NAMES, overwrite=overwrite or _only_own_files(output)) as folder:
        room = _room(folder, talkers[:, :2], rate)
        desk = _desk(folder, talkers, rate)
        digests = {path.name: _digest(path) for path in sorted(folder.iterdir())}
        (folder / MANIFEST).write_text(json.dumps({"version": 1, "sha256": digests}, indent=2))
    report = str(output / "report.html")
    return {"format": "bss-demo", "version": 1, "desk": desk, "room": room, "report": report}


def print_demonstration(scores: dict[str, Any]) -> None:
    print("Three talkers through a mixing desk:\n")
    rows = [
        [row["method"], f"{row['amari']:.5f}", f"{row['sir']:.1f}", f"{row['seconds']:.2f}"]
        for row in scores["desk"]
    ]
    print_columns([["method", "Amari index", "SIR, dB", "seconds"], *rows], n_left=1)
    print("\nTwo talkers in a room, and two microphones 10 cm apart:\n")
    print_findings(_findings(scores["room"]))
    print(f"\nListen to the party, before and after:\n{scores['report']}")


def _desk(folder: Path, talkers: Array, rate: int) -> list[dict[str, Any]]:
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


def _room(folder: Path, talkers: Array, rate: int) -> dict[str, Any]:
    """Separate a party and write its report. Return its summary, with scores before and after."""
    mixture = audio.mix(talkers, audio.room_responses(2, 2, rate), noise_db=-60)
    files.save(path := folder / "room_mix.wav", mixture.x, rate, "PCM_16")
    results = write_results([path], folder, Options(), progress=False)
    (folder / "summary.json").unlink()
    room = results.summary
    room["inputs"][0]["path"] = path.name
    for source in room["sources"]:
        source["file"] = (folder / source["file"]).rename(folder / f"room_{source['file']}").name
    for when, signals in ("before", mixture.x[:, [0, 0]]), ("after", results.after.T):
        scores = metrics.bss_eval(signals, mixture.references)
        room[when] = {"sir": float(scores.sir.mean()), "sdr": float(scores.sdr.mean())}
    write_report(folder / "report.html", results, _findings(room))
    return room


def _findings(room: dict[str, Any]) -> list[tuple[str, str]]:
    sir, sdr = (f"{room['before'][s]:z.1f} to {room['after'][s]:z.1f} dB" for s in ("sir", "sdr"))
    return [*describe(room), ("Against the truth", f"SIR rose from {sir}, and SDR from {sdr}")]


def _only_own_files(folder: Path) -> bool:
    """Whether every file that would be replaced is still just as an earlier demo wrote it."""
    try:
        digests = json.loads((folder / MANIFEST).read_bytes())["sha256"]
        return all(
            path.name == MANIFEST or digests[path.name] == _digest(path)
            for path in folder.iterdir()
            if re.fullmatch(NAMES, path.name, re.I)
        )
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
