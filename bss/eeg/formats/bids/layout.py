"""Where a study keeps its recordings, and which sidecars apply to each."""

import os
from collections import defaultdict
from pathlib import Path

from bss.eeg.formats import names

DESCRIPTION = "dataset_description.json"
SUFFIXES = (".vhdr", ".edf", ".bdf", ".set")  # of the formats that BIDS allows for EEG
ALWAYS = "_eeg.json", "_channels.tsv"  # the sidecars that every cleaned recording gets
LABEL = "clean"  # of the derivative's desc entity


def entities(path: Path) -> dict[str, str]:
    """Return the pairs in a name: {"sub": "01", "task": "rest"} for sub-01_task-rest_eeg.edf."""
    pairs = (word.partition("-") for word in path.name.partition(".")[0].split("_"))
    return {key: value for key, dash, value in pairs if dash}


def derived_stem(path: Path) -> str:
    """Return the start of the derivative's names, which BIDS forbids to be the source's."""
    pairs = entities(path)
    pairs.pop("split", None)
    earlier = pairs.pop("desc", "")
    pairs["desc"] = earlier + LABEL.capitalize() if earlier else LABEL
    return "_".join(f"{key}-{value}" for key, value in pairs.items())


def study_of(recording: Path) -> Path | None:
    """Return the folder that holds a recording's subject, or None if it lies in no subject's."""
    subject = recording.parents[1]
    if subject.name.startswith("ses-"):
        subject = subject.parent
    return subject.parent if subject.name.startswith("sub-") else None


def in_full(path: Path) -> Path:
    """Return a path with the names above it. Links stay: DataLad keeps every file as one."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def study_around(path: Path) -> Path | None:
    """Return the described study of which a file, named by itself, is a recording."""
    study = study_of(in_full(path)) if in_full(path).match("eeg/sub-*_eeg.*") else None
    return study if study and (study / DESCRIPTION).is_file() else None


def recordings_in(folder: Path) -> list[Path]:
    """Return the EEG of a study, a subject or a session, and none of derivatives or source data."""
    if not any(folder.glob("sub-*/")) and not folder.name.startswith("sub-"):
        folder = in_full(folder)
    by_name = defaultdict(list)
    for levels in ("", "ses-*/", "sub-*/", "sub-*/ses-*/"):
        for path in sorted(folder.glob(f"{levels}eeg/sub-*_eeg.*")):
            if path.suffix != ".json" and study_of(path):
                by_name[path.parent, derived_stem(path)].append(path)
    return sorted(min(paths, key=_preference) for paths in by_name.values())


def _preference(path: Path) -> tuple[int, bool]:
    """Of a recording's files, one stands for it. A part without its header does, and fails."""
    suffix = path.suffix.lower()
    rank = SUFFIXES.index(suffix) if suffix in SUFFIXES else len(SUFFIXES)
    return rank, not names.is_recording(path)


def inherited(study: Path, recording: Path, ending: str) -> list[Path]:
    """Return the sidecars, such as "channels.tsv", that apply to a recording. The nearest is last.

    One applies if it lies in the recording's folder or above, and has no entity that the recording
    lacks. MNE-BIDS finds one file only, where BIDS has JSON files add to each other.
    """
    own, found = entities(recording).items(), []
    for level in reversed(recording.relative_to(study).parents):
        here = [*(study / level).glob(ending), *(study / level).glob(f"[!.]*_{ending}")]
        # Positions name their space, which no recording does.
        fits = [p for p in here if all(it in own or it[0] == "space" for it in entities(p).items())]
        found += sorted(fits, key=lambda path: (len(entities(path)), path))
    return found
