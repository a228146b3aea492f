"""Files in, files out: a recording of any length to source_1.wav, ... and summary.json."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from bss.arrays import Real
from bss.audio import pipeline
from bss.audio.io import files
from bss.audio.io.recording import NOTICEABLE, Recording, read_recording
from bss.audio.io.stamps import write_stamp
from bss.audio.io.tracks import Scratch, Spool
from bss.audio.options import Options
from bss.audio.preprocessing.survey import DEAD
from bss.audio.summary import summarise
from bss.outputs.separations import destination
from bss.progress import bar

EXPECTED = "source_1.wav", "summary.json"  # however many sources are found
PREVIEW = 30  # seconds


@dataclass(frozen=True, eq=False)
class Results:
    """What was written, with a stretch of the sound before and after."""

    summary: dict[str, Any]  # as in summary.json
    preview_start: float  # seconds
    before: Real  # channels x samples
    after: Real  # sources x samples


def separate_files(
    paths: files.FilePath | Sequence[files.FilePath],
    folder: files.FilePath,
    n_sources: int | None = None,
    *,
    model: str = "auto",
    method: str | None = None,
    seed: int = 0,
    dereverb: bool = False,
    align: bool = True,
    overwrite: bool = False,
    progress: bool = False,
) -> Results:
    """Separate one multichannel file, or one file for each microphone, into `folder`.

    It writes source_1.wav, source_2.wav, ... and summary.json. Memory does not grow with the
    recording's length.

    Parameters
    ----------
    paths : path or sequence of paths
        Several files are brought to the first one's rate, start and clock.
    folder : path
        It is made if need be.
    n_sources, model, method, seed, dereverb, progress
        As for `separate`.
    align : bool
        Whether to find and correct the starts and clocks of several files. Otherwise they are
        taken to start together.
    overwrite : bool
        Whether to replace earlier results in the folder. Other files always stay.

    Returns
    -------
    Results
        Its `summary` is the content of summary.json. `before` (channels x samples) and `after`
        (sources x samples) hold up to 30 s of the sound, from `preview_start` seconds on.

    Examples
    --------
    >>> import soundfile
    >>> from bss import audio
    >>> talkers, rate = audio.demo_talkers()
    >>> soundfile.write("desk.wav", audio.mix(talkers[:, :2]).x, rate)
    >>> results = audio.separate_files("desk.wav", "talkers", overwrite=True)
    >>> [source["file"] for source in results.summary["sources"]]
    ['source_1.wav', 'source_2.wav']
    """
    inputs = [Path(paths)] if isinstance(paths, str | PathLike) else [*map(Path, paths)]
    options = Options(n_sources, model, method, seed, dereverb, align)
    with destination(Path(folder), inputs).publishing(EXPECTED, overwrite=overwrite) as draft:
        return write_results(inputs, draft.folder, options, progress)


def write_results(paths: Sequence[Path], folder: Path, options: Options, progress: bool) -> Results:
    """Do the work of `separate_files`, in a folder that is new."""
    with Scratch(folder) as scratch, bar("Separating:", progress) as show:

        def stage(name: str, low: float, high: float) -> Callable[[float], None]:
            show(low, name)
            return lambda done: show(low + (high - low) * done, name)

        recording = read_recording(paths, scratch, stage("reading", 0, 0.2), options)
        track, rate, shared = recording.track, recording.rate, recording.shared
        fit = pipeline.fit(recording.part(shared), rate, options, stage("fitting", 0.2, 0.4))
        fit = replace(fit, warnings=fit.warnings + recording.notes + _uncovered(recording))
        sources = scratch.keep(_source_blocks(recording, fit, stage("filtering", 0.4, 0.85)))
        gain = files.gain_against_clipping(sources.peak)
        names = _write_sources(folder, sources, recording, gain, stage("writing", 0.85, 1))
        start = max(min(shared.start + fit.first_sound, track.n_samples - PREVIEW * rate), 0)
        stop = min(start + PREVIEW * rate, track.n_samples)
        before, after = track.read(start, stop), gain * sources.read(start, stop)
    summary = summarise(recording, fit, names, gain, [[] for _ in names])
    (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
    pipeline.warn(fit.warnings)
    return Results(summary, start / rate, before, after)


def _uncovered(recording: Recording) -> list[str]:
    shared, rate = recording.shared, recording.rate
    if recording.track.n_samples - len(shared) < NOTICEABLE * rate:
        return []
    return [
        f"The files overlap only from {shared.start / rate:.1f} to {shared.stop / rate:.1f} s. "
        "Outside that, each output has an equal share of one microphone, unseparated."
    ]


def _source_blocks(
    recording: Recording, fit: pipeline.Fit, progress: Callable[[float], None]
) -> Iterator[Real]:
    """Yield the sources. Where a microphone is missing, the filters would only boost noise."""
    track, shared = recording.track, recording.shared
    before = _unseparated(recording, fit, range(shared.start))
    after = _unseparated(recording, fit, range(shared.stop, track.n_samples))
    done = 0
    for block in chain(before, fit.blocks(recording.part(shared)), after):
        done += block.shape[1]
        progress(done / track.n_samples)
        yield block


def _unseparated(recording: Recording, fit: pipeline.Fit, part: range) -> Iterator[Real]:
    """Yield equal parts of the first microphone that has sound at the time."""
    count, covered = len(fit.microphones), recording.covered
    edges = {edge for span in covered for edge in (span.start, span.stop) if edge in part}
    for start, stop in pairwise(sorted({part.start, *edges, part.stop})):
        present = [channel for channel, span in enumerate(covered) if start in span]
        present.sort(key=lambda channel: channel in fit.dead_channels)
        for block in recording.part(range(start, stop)).blocks():
            powers = block[present].var(axis=1)
            channel = present[np.argmax(powers > DEAD * powers.max())]
            yield np.tile((block[channel] - fit.offsets[channel]) / count, (count, 1))


def _write_sources(
    folder: Path,
    sources: Spool,
    recording: Recording,
    gain: float,
    progress: Callable[[float], None],
) -> list[str]:
    names = [f"source_{k + 1}.wav" for k in range(sources.n_channels)]
    with ExitStack() as stack:
        outputs = [
            stack.enter_context(files.create(folder / name, recording.rate, 1, sources.n_samples))
            for name in names
        ]
        if recording.stamp:
            for output in outputs:
                write_stamp(output, recording.stamp)
        done = 0
        for block in sources.blocks():
            for output, source in zip(outputs, gain * block, strict=True):
                files.append(output, source)
            done += block.shape[1]
            progress(done / sources.n_samples)
    return names
