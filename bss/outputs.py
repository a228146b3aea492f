"""Results reach their folder whole or not at all, and never at the cost of an input."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bss.errors import InputError


@contextmanager
def publishing(
    folder: Path, names: str, *, inputs: Iterable[Path] = (), overwrite: bool = False
) -> Iterator[Path]:
    """Provide a scratch folder, whose files move into `folder` if the block ends without error.

    `names` is a regular expression for every file name that results of this kind can have. Such
    files already in `folder` are refused, before any work is done; with `overwrite` they all go,
    so that old and new results never mix. Whatever is put beside the scratch folder is deleted.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but the results need a folder. Choose another name.")
    earlier = sorted(path for path in folder.glob("*") if re.fullmatch(names, path.name, re.I))
    for path in inputs:
        if path.exists() and any(old.exists() and old.samefile(path) for old in earlier):
            raise InputError(f"The results would replace the input {path}. Write them elsewhere.")
    if earlier and not overwrite:
        raise InputError(
            f"{folder} already holds results ({earlier[0].name}). Write to another place, or pass "
            "--overwrite to replace them."
        )

    created = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        # Inside the folder, so that the moves stay on one file system and need no space.
        with tempfile.TemporaryDirectory(
            "", ".bss-", folder, ignore_cleanup_errors=True
        ) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            old.mkdir()
            yield new
            moves = [(path, old / path.name) for path in earlier]
            _move_all(moves + [(path, folder / path.name) for path in sorted(new.iterdir())])
    except BaseException:
        for path in created:
            with suppress(OSError):  # another run may be writing there
                path.rmdir()
        raise


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move, or undo those that were made."""
    done = []
    try:
        for source, target in moves:
            if target.exists():
                raise InputError(f"{target} is in the way. Move it, or write to another place.")
            done.append((source.rename(target), source))
    except BaseException:
        for target, source in reversed(done):
            target.rename(source)
        raise
