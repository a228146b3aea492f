"""Mains hum: a few tones that wander together, followed and subtracted without a notch's hole."""

from bss.eeg.repairs.hum.detection import find_tones
from bss.eeg.repairs.hum.tracking import subtract_tones

__all__ = ["find_tones", "subtract_tones"]
