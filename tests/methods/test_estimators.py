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
