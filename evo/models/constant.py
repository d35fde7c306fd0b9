"""The score of a model that found no marker worth using."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from evo.core.types import Floats
from evo.models.scorer import Scorer


class Constant(Scorer):
    """Zero for every sample, which is chance."""

    form: Literal["constant"] = "constant"
    scores: int = Field(ge=1, le=10_000)

    def score(self, levels: Floats) -> Floats:
        return np.zeros((len(levels), self.scores))

    def formula(self, markers: Sequence[str]) -> list[str]:
        return ["score = 0 (no marker was selected)"]
