"""Who survives and who breeds."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.random import Generator

T = TypeVar("T")


def tournament(ranked: Sequence[T], count: int, rng: Generator) -> list[T]:
    """The winners of `count` duels in a population that is sorted best first."""
    duels = rng.integers(len(ranked), size=(count, 2))
    return [ranked[index] for index in np.min(duels, axis=1).tolist()]
