"""Files that several runs have in common, such as a study's description."""

import os
from pathlib import Path

from bss.outputs.destination import Destination


def keep_current(folder: Path, record: str, contents: dict[str, bytes]) -> None:
    """Write the files that are missing, or are ours and differ. One that the user changed stays."""
    place = Destination(folder, record)
    due = {
        name: content
        for name, content in contents.items()
        if not os.path.lexists(path := folder / name)
        or (place.is_ours(name) and path.read_bytes() != content)
    }
    if due:
        keep = place.earlier.sha256.keys() - due.keys()
        with place.publishing(due, overwrite=True, keep=keep) as draft:
            for name, content in due.items():
                (draft.folder / name).write_bytes(content)
