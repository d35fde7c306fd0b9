"""A classic model with its markers and hyperparameters given."""

from collections.abc import Collection

from numpy.random import Generator

from evo.core.cohort import Cohort
from evo.core.fit_options import FitOptions
from evo.core.types import Json
from evo.methods.classic.tuned import Tuned
from evo.models.model import Model


def fit_fixed(
    method: Tuned,
    hyperparameters: Json,
    markers: Collection[str],
    cohort: Cohort,
    options: FitOptions,
    rng: Generator,
) -> Model:
    """Nothing is selected or tuned; inner folds still set the threshold."""
    others = tuple(name for name in cohort.markers if name not in markers)
    narrowed = options.model_copy(update={"exclude": others, "require": ()})
    learner = method.learner.model_copy(update=hyperparameters)
    return Tuned(method.name, learner, None).fit(cohort, narrowed, rng).model
