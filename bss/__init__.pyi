from . import audio as audio
from . import eeg as eeg
from . import manifolds as manifolds
from . import metrics as metrics
from . import optim as optim
from . import report as report
from . import separation as separation
from . import simulate as simulate
from . import tables as tables
from .errors import InputError as InputError
from .errors import SeparationWarning as SeparationWarning
from .estimators.clustering import DelayClustering as DelayClustering
from .estimators.fastica import FastICA as FastICA
from .estimators.ica import ICA as ICA
from .estimators.lda import GrassmannLDA as GrassmannLDA
from .estimators.sobi import SOBI as SOBI
from .estimators.stability import stability as stability
from .separation.drop_in import fastica as fastica
from .separation.whiten import whiten as whiten

__version__: str
