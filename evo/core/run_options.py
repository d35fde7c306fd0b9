"""The settings that say where tasks run. None of them changes a result."""

from pydantic import PositiveInt

from evo.core.types import Frozen


class RunOptions(Frozen):
    """Where to run."""

    workers: PositiveInt | None = None
    scheduler: str | None = None
