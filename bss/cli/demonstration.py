"""The steps of `bss demo`."""

import hashlib
import json
import re
import time
from pathlib import Path

from bss import audio, metrics
from bss.arrays import Array
from bss.audio import files
from bss.audio.results import describe, write_results
from bss.outputs import publishing
from bss.report.audio import write_report
from bss.separation.settings import METHODS

MANIFEST = "demo.json"
NAMES = r"(room_)?mix\.wav|source_[123]\.wav|room_source_[12]\.wav|report\.html|demo\.json"


def demonstrate(output: Path, overwrite: bool) -> None:
    talkers, rate = audio.demo_talkers()
    with publishing(output, NAMES, overwrite=overwrite or _only_own_files(output)) as folder:
        print("Three talkers through a mixing desk:\n")
        desk = _compare_methods(folder, talkers, rate)
        print("\nTwo talkers in a room, and two microphones 10 cm apart:\n")
        _party(folder, talkers[:, :2], rate)
        for number, source in enumerate(desk.T, start=1):
            files.save(folder / f"source_{number}.wav", source[:, None], rate)
        digests = {path.name: _digest(path) for path in sorted(folder.iterdir())}
        (folder / MANIFEST).write_text(json.dumps({"version": 1, "sha256": digests}, indent=2))
    print(f"\nListen to the party, before and after:\n{output / 'report.html'}")


def _compare_methods(folder: Path, talkers: Array, rate: int) -> Array:
    """Print each method's scores, and return the sources that the default one finds."""
    mixture = audio.mix(talkers)
    files.save(folder / "mix.wav", mixture.x, rate, "PCM_16")
    x, _ = audio.load(folder / "mix.wav")
    print(f"{'method':22}{'Amari index':>12}{'SIR, dB':>10}{'seconds':>10}")
    for method in (*reversed(METHODS), None):
        audio.separate(x, rate, method=method)  # so that imports and compiling are not timed
        start = time.perf_counter()
        found = audio.separate(x, rate, method=method)
        seconds = time.perf_counter() - start
        amari = metrics.amari_from_signals(found.sources, talkers)
        sir = metrics.sir_from_signals(found.sources, talkers).mean()
        print(f"{found.method:22}{amari:12.5f}{sir:10.1f}{seconds:10.2f}")
    return found.sources * files.gain_against_clipping(abs(found.sources).max())


def _party(folder: Path, talkers: Array, rate: int) -> None:
    mixture = audio.mix(talkers, audio.room_responses(2, 2, rate), noise_db=-60)
    files.save(path := folder / "room_mix.wav", mixture.x, rate, "PCM_16")
    results = write_results([path], folder, None, "auto", None, progress=False)
    (folder / "summary.json").unlink()
    for source in results.summary["sources"]:
        source["file"] = (folder / source["file"]).rename(folder / f"room_{source['file']}").name

    lines = describe(results.summary)
    before, after = (
        metrics.bss_eval(signals, mixture.references)
        for signals in (mixture.x[:, [0, 0]], results.after.T)
    )
    lines["Against the truth"] = (
        f"SIR rose from {before.sir.mean():z.1f} to {after.sir.mean():z.1f} dB, "
        f"and SDR from {before.sdr.mean():z.1f} to {after.sdr.mean():z.1f} dB"
    )
    print("\n".join(f"{heading}: {text}." for heading, text in lines.items()))
    write_report(folder / "report.html", results, lines)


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
