"""What a user can choose about a separation."""

from dataclasses import dataclass
from numbers import Integral

from bss.errors import InputError

MODELS = ("auto", "instantaneous", "room")


@dataclass(frozen=True)
class Options:
    """See `bss.audio.separate` for their meaning."""

    n_sources: int | None = None
    model: str = "auto"
    method: str | None = None
    seed: int = 0
    dereverb: bool = False
    align: bool = True  # whether separate files are brought into step
    above_noise: bool = False  # whether the sources in a table are counted, as those in sound are

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise InputError(f"The model must be one of {', '.join(MODELS)}, not {self.model!r}.")
        if self.model == "room" and self.method is not None:
            raise InputError(
                f"{self.method} is a method for instantaneous mixtures. Leave it out for the room "
                "model."
            )
        count = self.n_sources
        if count is not None and not (isinstance(count, Integral) and count > 0):
            raise InputError(f"The number of sources must be a whole number from 1, not {count}.")
        if not (isinstance(self.seed, Integral) and self.seed >= 0):
            raise InputError(f"The seed must be a whole number from 0, not {self.seed}.")
