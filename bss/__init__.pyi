from . import audio as audio
from . import manifolds as manifolds
from . import metrics as metrics
from . import optim as optim
from . import simulate as simulate
from .errors import InputError as InputError
from .errors import SeparationWarning as SeparationWarning
from .estimators.fastica import FastICA as FastICA
from .estimators.ica import ICA as ICA
from .estimators.stability import stability as stability
from .separation.whitening import whiten as whiten

__version__: str
