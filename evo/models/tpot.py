"""A pipeline that TPOT found. It holds TPOT's own classes, so reading it imports TPOT."""

import sys
from importlib.util import find_spec
from types import ModuleType
from typing import Any, Literal

from evo.core.errors import InputError
from evo.core.types import Floats
from evo.models.estimator import Estimator

INSTALL = 'pip install "evopanel[tpot]" && pip install --no-deps tpot==1.1.0'


def import_tpot() -> Any:
    """TPOT, which on import would otherwise ask PyPI for updates, with no switch to stop it."""
    if "tpot" not in sys.modules and find_spec("tpot") is None:
        raise InputError(f"TPOT is not installed. Run: {INSTALL}")
    silent = ModuleType("update_checker")
    vars(silent)["update_check"] = lambda *_, **__: None
    sys.modules["update_checker"] = silent
    try:
        import tpot
    except ImportError as error:
        raise InputError(f"TPOT cannot be imported ({error}). Run: {INSTALL}") from None
    return tpot


class TpotPipeline(Estimator):
    """An `Estimator` that imports TPOT quietly before skops would import it."""

    form: Literal["tpot"] = "tpot"  # type: ignore[assignment]

    def score(self, levels: Floats) -> Floats:
        import_tpot()
        return super().score(levels)
