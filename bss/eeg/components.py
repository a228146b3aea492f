"""What is known and decided about a component."""

from dataclasses import dataclass

ARTIFACTS = ("eye", "muscle", "heart", "line", "channel noise")
LABELS = ("brain", *ARTIFACTS, "other")


@dataclass(frozen=True)
class Component:
    index: int  # from 0, as in MNE, in order of variance
    label: str  # one of LABELS
    reason: str
    removed: bool
    variance: float  # its share of the filtered EEG's variance
    mostly_brain: bool = False  # an artifact, but taking all of it would do more harm than good
