"""The five methods that the LALO paper compares with, and PRODEN, as scikit-learn estimators.

Each takes ``y`` as ``LALO`` does, and has ``fit``, ``predict`` and ``transduction_``. Its
``scaling`` is "none", "standard" or "recommended".
"""

from lalo.baselines.clpl import CLPL
from lalo.baselines.ipal import IPAL
from lalo.baselines.lsbcmm import LSBCMM
from lalo.baselines.plknn import PLKNN
from lalo.baselines.plsvm import PLSVM
from lalo.baselines.proden import PRODEN
