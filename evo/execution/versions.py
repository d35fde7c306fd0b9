"""Workers must run the coordinator's code, or one campaign would mix two sets of results."""

import sys
from functools import cache
from importlib import metadata

from evo.core.errors import InputError

FITTING = ("numpy", "scipy", "numba", "scikit-learn", "deap", "optuna", "xgboost", "xgboost-cpu")
_PACKAGES = (*FITTING, "evopanel", "dask", "distributed", "pandas", "moocore", "pydantic", "skops")


@cache
def versions() -> dict[str, str]:
    """The versions of whatever a result depends on."""
    found = {"Python": f"{sys.version_info.major}.{sys.version_info.minor}"}
    for package in _PACKAGES:
        try:
            found[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            found[package] = "none"
    return found


def require_same(ours: dict[str, str], theirs: dict[str, str], who: str) -> None:
    """Refuse a worker or scheduler whose versions differ."""
    differing = [
        f"{name} {theirs.get(name, 'none')} there and {version} here"
        for name, version in ours.items()
        if theirs.get(name) != version
    ]
    if differing:
        raise InputError(
            f"{who} has other versions: {'; '.join(differing)}. "
            "Start it from the same environment as this command."
        )
