"""The repairs that come before the ICA, in their order: hum, then noisy electrodes and bursts."""

from dataclasses import dataclass

from bss.arrays import Real
from bss.eeg.preprocessing.preparation import Prepared
from bss.eeg.preprocessing.units import MICROVOLT
from bss.eeg.repairs.background import backgrounds_of, sampled
from bss.eeg.repairs.bands import Bank
from bss.eeg.repairs.hum import find_tones, subtract_tones
from bss.eeg.repairs.maps import Scalp
from bss.eeg.repairs.record import Hum
from bss.eeg.repairs.segments import (
    Segment,
    Spot,
    cut_at_jumps,
    flagged_segments,
    segments_of,
    usual_length,
)
from bss.eeg.repairs.transients import Transients
from bss.eeg.setup import Setup
from bss.separation.preprocessing.whitening import digitised_rank

TRANSIENTS = ("electrode", "burst")
SHORTEST_SECONDS = 0.75  # a shorter segment has too few cycles for a map
TOO_SHORT = f"most of the recording is in pieces of under {SHORTEST_SECONDS} s"


@dataclass(frozen=True, eq=False)
class Repaired:
    prepared: Prepared  # the excerpt after the repairs
    before: Real  # and its samples before them
    hum: Hum | None
    spots: list[Spot]
    changed_rows: list[int]
    stood_aside: dict[str, str]


def repair(data: Real, prepared: Prepared, setup: Setup, mains: float | None) -> Repaired:
    """Repair epochs x channels x times in place."""
    excerpt, before = prepared.excerpt, prepared.X
    kinds = [kind for kind in TRANSIENTS if kind in setup.artifacts]
    if not kinds and "hum" not in setup.artifacts:
        return Repaired(prepared, before, None, [], [], {})
    rate, usable = excerpt.full_rate, flagged_segments(prepared.usable, excerpt)
    parts = segments_of(data, excerpt.recording_joins)
    parts = cut_at_jumps(data, prepared.picks, parts, usable)

    hum, changed = None, []
    if "hum" in setup.artifacts:
        hum = _subtract_hum(data, parts, usable, prepared, mains)
        changed = prepared.picks if hum else []

    scalp = Scalp.among(prepared.channels, prepared.picks)
    short = usual_length(usable) < SHORTEST_SECONDS * rate
    if why_not := scalp.why_too_sparse or (short and TOO_SHORT):
        return Repaired(prepared, before, hum, [], changed, dict.fromkeys(kinds, why_not))
    spots = []
    if kinds:
        bank, columns = Bank(rate), [*map(prepared.picks.index, scalp.rows)]
        rank = digitised_rank(prepared.unfiltered[:, columns])
        backgrounds = backgrounds_of(sampled(data, scalp.rows, usable, rate), bank, scalp, rank)
        long = [part for part in parts if part.length >= SHORTEST_SECONDS * rate]
        spots = Transients(bank, backgrounds, kinds, setup.strength == "strong").subtract(
            data, long
        )
    if spots:
        prepared, changed = prepared.taken_again(data), sorted({*changed, *scalp.rows})
    return Repaired(prepared, before, hum, spots, changed, {})


def _subtract_hum(
    data: Real, parts: list[Segment], usable: list[Segment], prepared: Prepared, mains: float | None
) -> Hum | None:
    rows, rate = prepared.picks, prepared.excerpt.full_rate
    if not (tones := find_tones(data, rows, usable, rate, mains)):
        return None
    frequency, orders = tones
    size = subtract_tones(data, rows, parts, rate, frequency, orders)
    return Hum(frequency, len(orders), size / MICROVOLT if prepared.factor_to_volts == 1 else None)
