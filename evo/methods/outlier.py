"""The method `outlier`: k-NN on the local outlier factor over the markers with hidden noise."""

import numpy as np
from numpy.random import Generator

from evo.core.cohort import Cohort
from evo.core.fit_options import FitOptions
from evo.core.splits import inner_splits, one_per_subject
from evo.core.types import Floats, Ints
from evo.fitness.curves import learn_logs
from evo.methods.constraints import check_constraints, find_candidates, require_two_classes
from evo.methods.decide import learn_decision
from evo.methods.method import Fit, freeze
from evo.models.outlier import Neighbourhood, Outlier, votes
from evo.stats.noise import CHANCE, screen_noise
from evo.stats.ranking import auc

FOLDS = 10
NEIGHBOURS = 20  # of the factor, but at most half of the controls
VOTERS = (25, 15, 9, 5, 3, 1)  # the first wins a tie


class HiddenNoise:
    """Every step learns from the training samples; new samples are scored as novelties."""

    name = "outlier"

    def identity(self, options: FitOptions) -> str:
        return "outlier 2"

    def check(self, cohort: Cohort, options: FitOptions) -> None:
        require_two_classes(self.name, cohort)
        check_constraints(cohort, options)

    def fit(self, cohort: Cohort, options: FitOptions, rng: Generator) -> Fit:
        pool = find_candidates(cohort, options)
        # A subject's other samples would be its nearest neighbours, as no new subject's are.
        people = cohort.take(one_per_subject(cohort.labels, cohort.groups))
        screen = screen_noise(screen_features(people, pool.columns), rng)
        # Without more flags than noise gives, no marker has a better claim than another.
        chosen = screen.flagged | (screen.p_value >= CHANCE)
        chosen[list(pool.required)] = True
        columns, labels = pool.columns[chosen], people.labels
        levels = people.levels[:, columns]
        scorer = _fit(people, columns)
        voters = [count for count in VOTERS if count <= max(np.bincount(labels).min(), 1)]
        held_out = votes(scorer.factors, scorer.factors, labels, voters)
        for train, test in inner_splits(labels, people.groups, people.strata, FOLDS, rng):
            inner = _fit(people.take(train), columns)
            new = inner.outlier_factors(levels[test])
            held_out[test] = votes(new, inner.factors, inner.labels, voters)
        best = int(np.argmax([auc(labels, scores) for scores in held_out.T]))
        decision = learn_decision(held_out[:, [best]], labels, options)
        scorer = scorer.model_copy(update={"voters": voters[best]})
        names = np.array(cohort.markers)[pool.columns]
        details = {
            "flagged": names[screen.flagged].tolist(),
            "confirmed": names[screen.confirmed].tolist(),
            "hyperparameters": {"k": voters[best]},
        }
        return Fit(freeze(self.name, cohort, columns, scorer, decision), details=details)


def screen_features(cohort: Cohort, columns: Ints) -> Floats:
    """Standardised logs of these columns, with NaN where a value is missing."""
    levels = cohort.levels[:, columns]
    return np.where(np.isnan(levels), np.nan, learn_logs(levels, cohort.kind).apply(levels))


def _fit(cohort: Cohort, columns: Ints) -> Outlier:
    """The controls set the scale and the neighbourhoods."""
    levels, control = cohort.levels[:, columns], cohort.labels == 0
    transform = learn_logs(levels[control], cohort.kind)
    features = transform.apply(levels)
    neighbours = int(np.clip(control.sum() // 2, 1, NEIGHBOURS))
    around, own = Neighbourhood.around(features[control], neighbours)
    factors = around.factors(features)
    factors[control] = own
    return Outlier(
        transform=transform, factors=factors, labels=cohort.labels, voters=1, **around._asdict()
    )


OUTLIER = HiddenNoise()
