"""More talkers than channels, in a room or panned: counting them, and separating them."""

from bss.audio.models.crowd.counting import Count, count_talkers
from bss.audio.models.crowd.fit import Crowd, fit_crowd

__all__ = ["Count", "Crowd", "count_talkers", "fit_crowd"]
