"""From where the stages worked, in samples, to the record of repairs and the annotations."""

from itertools import groupby

import mne

from bss.eeg.recording import Recording, shape_of
from bss.eeg.repairs.record import Repair
from bss.eeg.repairs.segments import ALL_ROWS, Spot

GAP_SECONDS = 0.25  # stretches of a kind that are no further apart count as one


def as_repairs(spots: list[Spot], rebuilt: list[int], recording: Recording) -> list[Repair]:
    rate, names = recording.info["sfreq"], recording.ch_names
    in_epochs, seconds = isinstance(recording, mne.BaseEpochs), shape_of(recording)[2] / rate
    repairs = []
    for (kind, repaired, row, epoch), alike in groupby(
        sorted(spots), lambda spot: (spot.kind, spot.repaired, spot.row, spot.where.epoch)
    ):
        spans: list[list[int]] = []
        for _, start, stop in (spot.where for spot in alike):
            if spans and start <= spans[-1][1] + GAP_SECONDS * rate:
                spans[-1][1] = max(spans[-1][1], stop)
            else:
                spans.append([start, stop])
        channels = () if row == ALL_ROWS else (names[row],)
        repairs += [
            Repair(
                kind, start / rate, stop / rate, channels, repaired, epoch if in_epochs else None
            )
            for start, stop in spans
        ]
    repairs.sort(key=lambda repair: (repair.epoch or 0, repair.start))
    return [*(Repair("bad channel", 0.0, seconds, (names[row],)) for row in rebuilt), *repairs]


def annotate(raw: mne.io.BaseRaw, repairs: list[Repair]) -> None:
    if repairs:
        # A recording's own annotations count from its acquisition's start, with or without a date.
        raw.annotations.append(
            [raw.first_time + repair.start for repair in repairs],
            [repair.stop - repair.start for repair in repairs],
            [repair.description for repair in repairs],
            ch_names=[repair.channels for repair in repairs],
        )
