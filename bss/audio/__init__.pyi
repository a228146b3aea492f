from .acoustics import room_responses as room_responses
from .files import load as load
from .mixing import demo_talkers as demo_talkers
from .mixing import mix as mix
from .pipeline import Separation as Separation
from .pipeline import separate as separate
from .results import separate_files as separate_files
