"""Hearing what MNE says while it reads, and telling lost data from chatter."""

import logging
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mne

from bss.host import in_turn

# Warnings on names, filter settings and positions, and on what bss sees to itself. One that is
# not listed reaches the user.
HARMLESS = re.compile(
    "|".join([
        r"does not conform to MNE naming conventions",
        r"Channel names are not unique",
        r"Channels contain different \w+ filters",
        r"Highpass cutoff frequency",
        r"Online software filter detected",
        r"Invalid patient information",
        r"Invalid measurement date",
        r"Could not parse meas date",
        r"No PNT file exists",
        r"Unsupported physical dimension",
        r"Number of records from the header does not match",
        r"Loading an EDF with mixed sampling frequencies",
        r"No info on DataPoints found",
        r"Missing header in \w+ file",
        r"MNE-Python currently only supports \w+ versions",
        r"No coordinate information found",
        r"Not setting positions? of",
        r"Estimated head radius",
        r"Fiducial point \w+ not found",
        r"The unit for channel",
        r"Unknown types found",
        r"Could not inspect \.set file variables",
        r"Data file name in EEG\.data",
        r"contains no event information",
        r"contains 'boundary' events",
        r"Limited \d+ annotation",
        r"Internal Active Shielding",
        r"encountered in",  # NumPy's, on positions that are NaN
    ])
)  # fmt: skip


@contextmanager
def losses() -> Iterator[list[str]]:
    """Keep MNE quiet. The list collects its warnings that data were lost or misread."""
    thread = threading.get_ident()
    heard: list[str] = []

    def is_logged(record: logging.LogRecord) -> bool:
        return record.thread != thread or record.levelno >= logging.ERROR

    def hear(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        text = f"MNE's reader warns: {' '.join(str(message).split()).rstrip('.')}."
        if threading.get_ident() != thread:
            show(message, category, *place, **more)
        elif category is RuntimeWarning and not HARMLESS.search(text) and text not in heard:
            heard.append(text)

    # Above this log level MNE does not warn at all.
    with in_turn, warnings.catch_warnings(), mne.use_log_level("warning"):
        show = warnings.showwarning
        warnings.showwarning = hear
        warnings.simplefilter("always")
        mne.utils.logger.addFilter(is_logged)
        try:
            yield heard
        finally:
            mne.utils.logger.removeFilter(is_logged)
