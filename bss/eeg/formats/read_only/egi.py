"""EGI's MFF, which is a folder."""

from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

from mne.io.egi.egimff import RawMff

from bss.host import in_turn


class QuietMff(RawMff):
    """mffpy prints a remark whenever it opens a continuous file, which would spoil `--json`."""

    def __init__(self, path: Path) -> None:
        with in_turn, redirect_stdout(StringIO()):
            super().__init__(path)
        # An event just after the last sample would be lost from a FIF file.
        self.annotations.onset.clip(
            max=(self.n_times - 1) / self.info["sfreq"], out=self.annotations.onset
        )

    def _read_segment_file(self, *arguments: Any) -> None:
        with in_turn, redirect_stdout(StringIO()):
            RawMff._read_segment_file(self, *arguments)  # MNE passes a stand-in for self
