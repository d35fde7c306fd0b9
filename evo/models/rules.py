"""A count of cut-offs met."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from evo.core.types import Floats, StoredBools, StoredFloats
from evo.models.scorer import Scorer


class Rules(Scorer):
    """How many markers lie on the cases' side of their cut-off. A missing level does not count."""

    form: Literal["rules"] = "rules"
    cutoffs: StoredFloats
    raised: StoredBools

    def score(self, levels: Floats) -> Floats:
        met = np.where(self.raised, levels > self.cutoffs, levels <= self.cutoffs)
        return np.asarray(met.sum(axis=1, keepdims=True), dtype=np.float64)

    def formula(self, markers: Sequence[str]) -> list[str]:
        parts = zip(markers, self.raised, self.cutoffs, strict=True)
        rules = [f"  {name} {'>' if up else '≤'} {cutoff:g}" for name, up, cutoff in parts]
        return ["score = how many of these hold", *rules]
