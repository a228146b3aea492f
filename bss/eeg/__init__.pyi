from .components import Component as Component
from .formats import load as load
from .pipeline import clean as clean
from .repairs.record import Hum as Hum
from .repairs.record import Repair as Repair
from .result import Cleaned as Cleaned
from .simulation import simulate as simulate
from .thresholds import Thresholds as Thresholds
