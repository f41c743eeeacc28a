"""The five methods that the LALO paper compares with, and PRODEN, as scikit-learn estimators.

Each takes ``y`` as ``LALO`` does, and has ``fit``, ``predict`` and ``transduction_``. Its
``scaling`` is "none", "standard" or "recommended".
"""

from lalo.baselines.by_neighbours import IPAL, PLKNN
from lalo.baselines.linear import CLPL, PLSVM
from lalo.baselines.lsbcmm import LSBCMM
from lalo.baselines.proden import PRODEN

__all__ = ["CLPL", "IPAL", "LSBCMM", "PLKNN", "PLSVM", "PRODEN"]
