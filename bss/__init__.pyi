from . import audio as audio
from . import manifolds as manifolds
from . import metrics as metrics
from . import optim as optim
from . import report as report
from . import simulate as simulate
from . import tables as tables
from .errors import InputError as InputError
from .errors import SeparationWarning as SeparationWarning
from .estimators.fastica import FastICA as FastICA
from .estimators.ica import ICA as ICA
from .estimators.stability import stability as stability
from .separation.whitening import whiten as whiten

__version__: str
from . import eeg as eeg
from .estimators.clustering import DelayClustering as DelayClustering
from .estimators.lda import GrassmannLDA as GrassmannLDA
from .estimators.sobi import SOBI as SOBI
