"""A 95% interval for the final model's AUC on new samples, from cross-validated predictions."""

from collections.abc import Sequence

import numpy as np

from evo.core.types import Ints
from evo.stats.intervals import Estimate, effective_subjects
from evo.stats.ranking_intervals import _newcombe_limit
from evo.validation.scored import Scored, mean_defined


def cross_validated_auc(
    held_out: Sequence[Scored],
    final: Scored,
    groups: Ints,
    by_study: bool = False,
    by_size: bool = False,
) -> Estimate:
    """The mean over folds, with its interval."""
    area = mean_defined(fold.auc for fold in held_out)
    if np.isnan(area):
        return Estimate(area, 0.0, 1.0, 0.5)
    sizes = sorted(effective_subjects(groups[final.labels == k]) for k in np.unique(final.labels))
    limits = (_newcombe_limit(area, end, sizes[0] / 2, sum(sizes[1:]) / 2) for end in (0.0, 1.0))
    low, high = limits
    return Estimate(area, low, high, 0.5)
