# lazy_loader reads this file at run time, and takes only relative imports.
from .audio.reading import read_audio as read_audio
from .classifiers.svm import Svm as Svm
from .classifiers.svr import Svr as Svr
from .errors import ParalingError as ParalingError
from .features.encoder import Encoder as Encoder
from .features.fisher_vectors import FisherVectors as FisherVectors
from .features.frames import Frames as Frames
from .features.functionals.estimator import Functionals as Functionals
from .features.smile import LldExtractor as LldExtractor
from .hmm.classifier import HmmClassifier as HmmClassifier
from .pruning.pruner import FramePruner as FramePruner
from .systems.model import Model as Model
from .systems.model import load_model as load_model
