"""The usual way to a small panel: the lasso path on logs, then a logistic refit."""

import warnings
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, lars_path

from evo.core.cohort import Cohort
from evo.core.fit_options import FitOptions
from evo.core.types import Floats
from evo.fitness.curves import learn_logs
from evo.fitness.signal import class_targets
from evo.methods.constraints import check_constraints, find_candidates
from evo.methods.method import Fit
from evo.methods.offers import Choice, Choices, Rule, fit_rules, offered_rules, offered_sizes
from evo.models.additive import Additive
from evo.operators.panel import PanelSpace, repair


class Lasso:
    """The first markers to enter the lasso path, at each size up to the limit."""

    name = "lasso"

    def identity(self, options: FitOptions) -> str:
        return "lasso 1"

    def check(self, cohort: Cohort, options: FitOptions) -> None:
        check_constraints(cohort, options)

    def fit(self, cohort: Cohort, options: FitOptions, rng: Generator) -> Fit:
        rules = offered_rules(offered_sizes(cohort, options), options)
        return fit_rules(self.name, cohort, options, rng, rules, partial(_choose, options, rules))


def _choose(options: FitOptions, rules: Sequence[Rule], cohort: Cohort, rng: Generator) -> Choices:
    pool = find_candidates(cohort, options)
    levels = cohort.levels[:, pool.columns]
    logs = learn_logs(levels, cohort.kind)
    features = logs.apply(levels)
    steps = pool.max_markers * (2 if np.isinf(pool.max_cost) else 8)
    order = _entry_order(features, class_targets(cohort.labels), steps)
    choices = []
    for rule in rules:
        limits = PanelSpace((), pool.costs.tolist(), rule.size, pool.max_cost, pool.required)
        panel = np.array(repair(order, limits))
        refit = LogisticRegression(class_weight="balanced", solver="newton-cholesky")
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            # Where no marker helps, Newton's method starts at the answer and finds no step.
            refit.fit(features[:, panel], cohort.labels)
        scorer = Additive(
            transform=logs.take(panel), weights=refit.coef_.T, intercept=refit.intercept_
        )
        choices.append(Choice(pool.columns[panel], scorer, {}))
    return Choices(choices)


def _entry_order(features: Floats, targets: Floats, steps: int) -> list[int]:
    """The markers that enter any target's path, by the penalty at which they first do."""
    entry = np.zeros(features.shape[1])
    for target in targets.T:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            # Markers that repeat one another end the path early, which leaves its start valid.
            penalties, _, path = lars_path(features, target, method="lasso", max_iter=steps)
        entry = np.maximum(entry, ((path[:, 1:] != 0) * penalties[:-1]).max(axis=1, initial=0))
    return list(np.argsort(-entry, kind="stable")[: np.count_nonzero(entry)].tolist())


LASSO = Lasso()
