"""LALO: clean labels from rows that each have several candidates.

The public interface is the names below, ``lalo.baselines`` and ``lalo.plots``. They load on first
use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lalo.data.loading import load
    from lalo.dataset import Dataset
    from lalo.errors import Cancelled, LaloError, LaloWarning
    from lalo.estimator import LALO, recommended
    from lalo.methods.cache import Cache
    from lalo.notebook import disambiguate
    from lalo.project.project import Project
    from lalo.settings import Settings

__version__ = "0.3.0"
_HOMES = {
    "LALO": "estimator",
    "Cache": "methods.cache",
    "Cancelled": "errors",
    "Dataset": "dataset",
    "LaloError": "errors",
    "LaloWarning": "errors",
    "Project": "project.project",
    "Settings": "settings",
    "disambiguate": "notebook",
    "load": "data.loading",
    "recommended": "estimator",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name in ("baselines", "plots"):
        return import_module(f"lalo.{name}")
    if name in _HOMES:
        return getattr(import_module(f"lalo.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'lalo' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "baselines", "plots"]
