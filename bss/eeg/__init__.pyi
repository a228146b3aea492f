from .cleaned import Cleaned as Cleaned
from .components import Component as Component
from .formats import load as load
from .pipeline import clean as clean
from .simulation import simulate as simulate
from .thresholds import Thresholds as Thresholds
