"""From a recording to the channels and samples that a fit can trust."""

from dataclasses import dataclass
from functools import cached_property

import mne
import numpy as np

from bss.arrays import Array
from bss.eeg import events, faults, units
from bss.eeg.channels import Channels, listed
from bss.eeg.excerpt import Excerpt
from bss.eeg.recording import Recording, samples_of, shape_of
from bss.errors import InputError
from bss.separation.whitening import whiten

MIN_RATE, MIN_SECONDS, MIN_EPOCH_SECONDS = 50, 8, 0.2
SECONDS_PER_CHANNEL, ENOUGH_SECONDS = 0.5, 120
MAX_CHANNELS = 1024


@dataclass(frozen=True, eq=False)
class Prepared:
    """The filtered excerpt of a recording's good EEG channels."""

    excerpt: Excerpt
    picks: list[int]  # their rows in the recording
    channels: Channels
    X: Array  # channels x samples
    sound: Array  # flags the samples outside bad stretches
    bad_channels: dict[str, str]  # with the reason for each

    @cached_property
    def blinks(self) -> Array:
        """The samples at which the channels show a blink, counted among the sound ones."""
        return events.blinks_in_channels(self.X[:, self.sound], self.excerpt.rate, self.channels)

    @cached_property
    def factor_to_volts(self) -> float:
        """1, unless the samples are far too large or too small to be EEG in volts."""
        some = np.flatnonzero(self.sound)[units.middle(self.sound.sum(), self.excerpt.rate)]
        return units.factor_to_volts(self.X[:, some], self.excerpt.rate)

    def sources(self, unmixing: Array) -> Array:
        return unmixing.astype(self.X.dtype) @ self.X[:, self.sound]

    def rank(self, data: Array) -> int:
        """Judge by the unfiltered samples: they still show how finely they were stored."""
        some = np.flatnonzero(self.sound)[:: 1 + self.sound.sum() // 8192]
        epochs = np.array(self.excerpt.pieces)[some // self.excerpt.piece_length, 0]
        rows = data[epochs, :, self.excerpt.indices[some]][:, self.picks]
        return len(whiten(rows).matrix)


def check(recording: Recording, channels: Channels) -> None:
    """Refuse what cannot be cleaned, before any sample is read."""
    n_eeg, rate = len(channels.of_type("eeg")), recording.info["sfreq"]
    if n_eeg < 2:
        raise InputError(
            f"The recording has {'only one EEG channel' if n_eeg else 'no EEG channels'} among "
            f"{listed(channels.names)}, and cleaning needs two or more. If some of these are EEG, "
            "list them with --channels."
        )
    if n_eeg > MAX_CHANNELS:
        raise InputError(f"There are {n_eeg} EEG channels, over the limit of {MAX_CHANNELS}. "
                         "List fewer with --channels.")  # fmt: skip
    if rate < MIN_RATE:
        raise InputError(
            f"The recording has {rate:.3g} samples a second, and cleaning needs {MIN_RATE} or "
            "more. Export the raw EEG at its full rate, or correct --rate."
        )
    n_epochs, _, n_times = shape_of(recording)
    if isinstance(recording, mne.BaseEpochs) and (seconds := n_times / rate) < MIN_EPOCH_SECONDS:
        raise InputError(f"Epochs of {seconds:.2g} s are too short. Clean before cutting them.")
    _require_length(n_epochs * n_times / rate, n_eeg, "")


def prepare(recording: Recording, channels: Channels, use: list[str] | None = None) -> Prepared:
    """Prepare a loaded recording. `use` names the channels, if that has been settled before."""
    data, eeg = samples_of(recording), channels.of_type("eeg")
    bad = {k: "marked as bad" for k in eeg if channels.names[k] in recording.info["bads"]}
    bad |= {k: "no values" for k in eeg if k not in bad and not _has_values(recording, k)}
    picks = (
        [k for k in eeg if k not in bad] if use is None else list(map(channels.names.index, use))
    )
    _require_channels(picks, bad, channels)
    excerpt = Excerpt.of(data, recording.info["sfreq"], picks)
    X = excerpt.take(data, picks)
    sound = ~faults.annotated_bad(recording, excerpt)
    _require_length(sound.sum() / excerpt.rate, len(picks), " outside its bad annotations")
    if not (silent := faults.silent(data, excerpt, picks)).all():
        sound &= ~silent
        _require_length(sound.sum() / excerpt.rate, len(picks), " in which the signal moves")
    if use is None:
        bad |= {picks[row]: why for row, why in faults.bad_channels(X[:, sound]).items()}
        X, picks = X[[k not in bad for k in picks]], [k for k in picks if k not in bad]
        _require_channels(picks, bad, channels)
    else:
        bad = {k: bad.get(k, "not in the decomposition") for k in eeg if k not in picks}
    good = channels.select(picks)
    sound[sound] = ~faults.bad_stretches(X[:, sound], excerpt.rate, good)
    # A recording that is just long enough is not refused for a jolt or two.
    _require_length(sound.sum() / excerpt.rate, len(picks), " that is sound", leeway=1.5)
    return Prepared(
        excerpt, picks, good, X, sound, {channels.names[k]: bad[k] for k in sorted(bad)}
    )


def _require_length(seconds: float, n_channels: int, which: str, leeway: float = 1) -> None:
    needed = np.clip(SECONDS_PER_CHANNEL * n_channels, MIN_SECONDS, ENOUGH_SECONDS)
    if leeway * seconds < needed:
        raise InputError(
            f"The recording is too short: it has {seconds:.1f} s{which}, and {n_channels} EEG "
            f"channels need at least {needed:.0f} s to be separated. Use a longer recording."
        )


def _require_channels(picks: list[int], bad: dict[int, str], channels: Channels) -> None:
    if len(picks) < 2:
        reasons = listed([f"{channels.names[k]} ({why})" for k, why in bad.items()])
        raise InputError(f"Fewer than two EEG channels are usable: {reasons}. Check the recording.")


def _has_values(recording: Recording, channel: int) -> bool:
    finite = np.isfinite(samples_of(recording)[:, channel])
    if finite.any() and not finite.all():
        epoch, sample = np.unravel_index(finite.argmin(), finite.shape)
        where = f" of epoch {epoch}" if len(finite) > 1 else ""
        raise InputError(
            f"Channel {recording.ch_names[channel]} has NaN or infinite values, first at "
            f"{recording.times[sample]:.3f} s{where}. Fill or cut those out, mark it as bad, "
            "or leave it out of --channels."
        )
    return bool(finite.any())
