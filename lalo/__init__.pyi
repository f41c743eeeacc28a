from . import baselines, plots
from .data.loading import load
from .dataset import Dataset
from .estimator import LALO, recommended
from .library import compare, disambiguate
from .messages import Cancelled, LaloError, LaloWarning
from .methods.cache import Cache
from .project.project import Project
from .settings import Settings

__version__: str
