"""How much of each marker's link with the label to believe."""

import numpy as np
from numpy.random import Generator
from pydantic import Field

from evo.core.types import Floats, Frozen, Ints, Singles
from evo.fitness.forest import bin_markers, grow_forest


class Shrinkage(Frozen):
    """The `[shrinkage]` table of a panel space."""

    ridge: float = Field(gt=0)
    teacher: float = Field(ge=0, le=1)
    trees: int = Field(ge=10, le=10_000)


def class_targets(labels: Ints) -> Floats:
    """A standardised indicator of the cases or, with more classes, of each class."""
    classes = labels.max() + 1
    return _standardise(np.eye(classes)[labels][:, 1 if classes == 2 else 0 :])


def covariances(features: Singles, targets: Floats) -> Floats:
    """Targets × markers. Not through BLAS, whose sums depend on its threads and processor."""
    return np.asarray(np.einsum("nt,np->tp", targets, features) / len(features))


def estimate_signal(
    features: Singles, labels: Ints, groups: Ints, shrinkage: Shrinkage, rng: Generator
) -> tuple[Floats, float]:
    """Each marker's covariance with each target, and the ridge to use with them."""
    targets = class_targets(labels)
    if shrinkage.teacher:
        votes = grow_forest(bin_markers(features), labels, groups, rng, shrinkage.trees).out_of_bag
        votes = _standardise(votes[:, -targets.shape[1] :])
        targets = _standardise((1 - shrinkage.teacher) * targets + shrinkage.teacher * votes)
    return covariances(features, targets), shrinkage.ridge


def _standardise(columns: Floats) -> Floats:
    return np.asarray((columns - columns.mean(axis=0)) / np.maximum(columns.std(axis=0), 1e-12))
