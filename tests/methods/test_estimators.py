import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import evo
from evo.core.simulate import simulate_cohort


@parametrize_with_checks([evo.PanelClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "estimator", [evo.PanelClassifier(2), evo.MethodClassifier("lasso", max_markers=2)]
)
def test_markers_and_labels_are_the_users_own(estimator):
    cohort = simulate_cohort(np.random.default_rng(0), 80, 10, planted=2, effect=3)
    table, labels = (
        pd.DataFrame(cohort.values, columns=cohort.markers),
        np.array(["no", "yes"])[cohort.labels],
    )
    assert estimator.fit(table, labels, groups=np.arange(80) // 2).markers_ == ["m0", "m1"]
    assert (estimator.predict(table) == labels).mean() > 0.9
    assert estimator.fit(cohort.values, labels).markers_ == [0, 1]


COHORT = simulate_cohort(np.random.default_rng(0), 120, 6, planted=2)


@pytest.mark.parametrize(
    ("control", "case", "positive"),
    [("control", "case", None), ("healthy", "CRC", None), ("polyp", "CRC", "CRC"), (1, 0, 0)],
)
def test_a_floor_refers_to_the_cases_however_their_name_sorts(control, case, positive):
    X, names = COHORT.values, np.array([control, case])
    coded = evo.PanelClassifier(2, min_specificity=0.9).fit(X, COHORT.labels)
    named = evo.PanelClassifier(2, positive=positive, min_specificity=0.9)
    named.fit(X, names[COHORT.labels])
    assert (named.predict(X)[COHORT.labels == 0] == control).mean() >= 0.9
    assert named.model_.classes == (str(control), str(case))
    assert named.classes_.tolist() == [case, control]
    assert (named.predict_proba(X) == coded.predict_proba(X)[:, ::-1]).all()
    assert (named.classes_[(named.decision_function(X) > 0) * 1] == named.predict(X)).all()


@pytest.mark.parametrize("options", [{"min_sensitivity": 0.9}, {"positive": "C"}])
def test_the_cases_are_not_guessed_where_it_matters(options):
    with pytest.raises(evo.InputError, match="positive"):
        evo.PanelClassifier(**options).fit(COHORT.values, np.array(["A", "B"])[COHORT.labels])


@pytest.mark.parametrize("mapping", [dict, pd.Series])
def test_constraints_take_column_numbers(mapping):
    costs = mapping({0: 9, 1: 1, 4: 1})
    panel = evo.PanelClassifier(require=np.array([4]), costs=costs, max_cost=2)
    assert panel.fit(COHORT.values, COHORT.labels).markers_ == [1, 4]
