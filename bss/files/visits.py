"""The runs of one visit, cleaned with one fit and one list of bad channels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import mne

from bss.eeg import steps
from bss.eeg.components import Component
from bss.eeg.decomposition import Decomposition
from bss.eeg.formats.source import Source
from bss.eeg.recording import Recording
from bss.eeg.result import Cleaned
from bss.errors import InputError
from bss.files.batch import Summary, attempt
from bss.files.clean import clean_file, open_input
from bss.files.job import Job
from bss.outputs import checksum

ALONE = "No other run of its visit has the same channels and rate, so it has a fit of its own."


@dataclass(frozen=True)
class Visit:
    """Recordings from one folder, which in BIDS are those of one subject and session."""

    jobs: tuple[Job, ...]

    @property
    def path(self) -> Path:
        return self.jobs[0].path.parent

    @property
    def folder(self) -> Path:
        return self.jobs[0].folder

    def summaries(self, outcome: Summary) -> dict[Path, Summary]:
        """Return each run's, from what `clean_visit` returned or from the failure of it all."""
        pairs = zip(self.jobs, outcome.get("runs", [outcome] * len(self.jobs)), strict=True)
        return {job.path: summary | {"input": str(job.path)} for job, summary in pairs}


def visits_among(jobs: Sequence[Job]) -> list[Visit]:
    by_folder = defaultdict(list)
    for job in jobs:
        by_folder[job.path.parent.resolve()].append(job)
    return [Visit(tuple(runs)) for runs in by_folder.values()]


class Fit(NamedTuple):
    decomposition: Decomposition
    components: list[Component]
    runs: list[Path]


class SharedFit:
    """The fit to several runs. It is made only if one of them needs it."""

    def __init__(self, jobs: Sequence[Job], sources: Sequence[Source]) -> None:
        self.options = jobs[0].options
        self.runs = {job.path: source.recording for job, source in zip(jobs, sources, strict=True)}
        self.checksum = checksum(*(file for source in sources for file in source.files))

    def clean(self, path: Path, memmap: Path | None) -> Cleaned:
        if isinstance(fit := self._fits[path], InputError):
            raise fit
        cleaned = steps.remove(self.runs[path], fit.decomposition, fit.components,
                               remove=self.options.remove, memmap=memmap)  # fmt: skip
        others = ", ".join(run.name for run in fit.runs if run != path)
        remark = f"The fit and the bad channels are shared with {others}."
        return replace(cleaned, remarks=(*cleaned.remarks, remark)) if others else cleaned

    @cached_property
    def _fits(self) -> dict[Path, Fit | InputError]:
        """Return each run's fit, or why it has none."""
        together = self._fit(list(self.runs))
        if isinstance(together, Fit):
            return dict.fromkeys(self.runs, together)
        alone = {path: self._fit([path]) for path in self.runs}  # one may have spoilt it for all
        usable = [path for path, fit in alone.items() if isinstance(fit, Fit)]
        if len(usable) < 2:
            return alone
        return alone | dict.fromkeys(usable, self._fit(usable))

    def _fit(self, paths: list[Path]) -> Fit | InputError:
        options, runs = self.options, [self.runs[path] for path in paths]
        try:
            found = steps.decompose(runs, method=options.method, artifacts=options.artifacts,
                                    strength=options.strength, channels=options.channels,
                                    montage=options.montage, seed=options.seed)  # fmt: skip
            return Fit(found, steps.label(runs, found, remove=options.remove), paths)
        except InputError as error:
            return error


def clean_visit(visit: Visit) -> Summary:
    """Return each run's summary, under "runs". One that fails stops no other."""
    summaries: dict[Path, Summary] = {}
    alike = defaultdict(list)
    for job in visit.jobs:
        opened = attempt(lambda job: {"source": open_input(job)}, job)
        if source := opened.get("source"):
            alike[_kind(source.recording)].append((job, source))
        else:
            summaries[job.path] = opened
    for runs in alike.values():
        shared = SharedFit(*zip(*runs, strict=True)) if len(runs) > 1 else None
        for job, source in runs:
            if len(runs) == 1 and len(alike) > 1:
                source = replace(source, warnings=(*source.warnings, ALONE))
            summaries[job.path] = attempt(partial(clean_file, source=source, shared=shared), job)
    return {"runs": [summaries[job.path] for job in visit.jobs]}


def _kind(recording: Recording) -> tuple[object, ...]:
    """Return what runs must have in common to share a fit."""
    channels = zip(recording.ch_names, recording.get_channel_types(), strict=True)
    return isinstance(recording, mne.BaseEpochs), recording.info["sfreq"], frozenset(channels)
