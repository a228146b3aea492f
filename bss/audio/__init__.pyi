from .evaluation.acoustics import room_responses as room_responses
from .evaluation.mixing import demo_talkers as demo_talkers
from .evaluation.mixing import mix as mix
from .export import separate_files as separate_files
from .in_memory import Separation as Separation
from .in_memory import separate as separate
from .io.files import load as load
