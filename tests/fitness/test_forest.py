import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from evo.core.simulate import simulate_cohort
from evo.fitness.forest import bin_markers, grow_forest


def grow(cohort, trees):
    rng = np.random.default_rng(0)
    return grow_forest(bin_markers(cohort.values), cohort.labels, cohort.groups, rng, trees)


def test_votes_and_importances_agree_with_scikit_learn():
    cohort = simulate_cohort(np.random.default_rng(0), 150, 12)
    ours = grow(cohort, 400)
    theirs = RandomForestClassifier(200, oob_score=True, random_state=0)
    theirs.fit(cohort.values, cohort.labels)
    assert np.corrcoef(ours.out_of_bag[:, 1], theirs.oob_decision_function_[:, 1])[0, 1] > 0.95
    assert ours.importance == pytest.approx(theirs.feature_importances_, abs=0.025)


def test_out_of_bag_votes_never_come_from_the_same_subject():
    cohort = simulate_cohort(np.random.default_rng(0), 60, 20, planted=0, copies=3)
    assert roc_auc_score(cohort.labels, grow(cohort, 100).out_of_bag[:, 1]) < 0.7
