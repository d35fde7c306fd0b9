"""Inner out-of-fold scores that behave like the final model's scores of new samples."""

from collections.abc import Sequence

import numpy as np

from evo.core.splits import Split
from evo.core.types import Floats, Ints
from evo.stats.ranking import auc


def fold_areas(scores: Floats, labels: Ints, splits: Sequence[Split]) -> Floats:
    """Each fold's AUC; chance for a fold with one class."""
    if scores.shape[1] > 1:
        scores = scores - scores.mean(axis=1, keepdims=True)
    return np.nan_to_num([auc(labels[test], scores[test]) for _, test in splits], nan=0.5)


def without_tuning_luck(
    scores: Sequence[Floats], areas: Floats, splits: Sequence[Split], best: int
) -> Floats:
    """For each fold, the scores of the trial that the other folds would have chosen.

    The winning trial's own scores won partly by luck on these very samples. Trials differ in scale,
    so each score is replaced by the winner's score of the same rank, which uses no label.
    """
    if len(scores) == 1 or not splits:
        return scores[best]
    held_out = np.concatenate([test for _, test in splits])
    honest = scores[best].copy()
    for fold, (_, test) in enumerate(splits):
        others = np.delete(areas, fold, axis=1).sum(axis=1)
        if others[best] >= others.max() - 1e-12:
            continue
        theirs = scores[int(others.argmax())]
        for column in range(honest.shape[1]):
            ordered, own = np.sort(theirs[held_out, column]), theirs[test, column]
            rank = (ordered.searchsorted(own, "left") + ordered.searchsorted(own, "right") - 1) // 2
            honest[test, column] = np.sort(scores[best][held_out, column])[rank]
    return honest


def landmarks(scores: Floats, labels: Ints) -> tuple[Floats, float]:
    """The centre and spread of a model's scores of its own training samples.

    Models on different markers score on different scales; these put them on one.
    """
    weights = 1 / np.bincount(labels)[labels]
    centre = np.average(scores, axis=0, weights=weights)
    spread = float(np.sqrt(np.average(np.square(scores - centre).mean(axis=1), weights=weights)))
    return centre, spread if spread > 1e-9 else 1.0
