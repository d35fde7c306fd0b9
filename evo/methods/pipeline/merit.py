"""scikit-learn's scorers as figures of merit for out-of-fold scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names

from evo.core.errors import InputError, suggestion
from evo.core.types import Floats, Ints
from evo.fitness.pipeline.folds import Merit
from evo.fitness.pipeline.objectives import area


class _Scored(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose input is its scores, since a scorer wants an estimator."""

    def __init__(self, classes: int) -> None:
        self.classes = classes
        self.classes_ = np.arange(classes)

    def predict_proba(self, scores: Floats) -> Floats:
        table = np.hstack([1 - scores, scores]) if self.classes == 2 else scores + 1e-12
        return np.asarray(table / table.sum(axis=1, keepdims=True))

    def predict(self, scores: Floats) -> Ints:
        return np.asarray(self.predict_proba(scores).argmax(axis=1))


@dataclass(frozen=True)
class _ScorerMerit:
    scorer: Any
    classes: int

    def __call__(self, labels: Ints, scores: Floats) -> float:
        return float(self.scorer(_Scored(self.classes), scores, labels))


def merit_for(scoring: Any, classes: int) -> Merit:
    """The merit that a scorer or its name means; the AUC for None."""
    if scoring in (None, "roc_auc", "auc"):
        return area
    if not callable(scoring) and scoring not in get_scorer_names():
        raise InputError(
            f'scoring: scikit-learn has no scorer "{scoring}".'
            + suggestion(str(scoring), get_scorer_names())
        )
    merit = _ScorerMerit(get_scorer(scoring), classes)
    labels = np.arange(2 * classes) % classes
    try:
        merit(labels, np.eye(classes)[labels][:, int(classes == 2) :])
    except (ValueError, AttributeError, TypeError) as error:
        raise InputError(f"scoring: {scoring} cannot score {classes} classes: {error}") from None
    return merit
