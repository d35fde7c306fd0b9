import numpy as np
from numpy.testing import assert_allclose

from evo.core.fit_options import FitOptions
from evo.core.simulate import simulate_cohort
from evo.fitness.curves import learn_curves
from evo.fitness.signal import class_targets, estimate_signal
from evo.methods.evolved import panel_settings

SHRINKAGE = panel_settings(FitOptions()).shrinkage


def test_planted_markers_keep_their_signal_and_the_rest_lose_much_of_their_luck():
    cohort = simulate_cohort(np.random.default_rng(0), 120, 200, planted=2, effect=1.5)
    features = learn_curves(cohort.levels, cohort.kind)[1]
    observed = (class_targets(cohort.labels).T @ features / 120)[0]
    believed = estimate_signal(features, cohort.labels, cohort.groups, SHRINKAGE).covariances[0]
    correlations = np.corrcoef(features.T)

    def luck(signal):
        """What the other markers seem to add to the planted two; in truth, nothing."""
        explained = correlations[:, :2] @ np.linalg.solve(correlations[:2, :2], signal[:2])
        return ((signal - explained) ** 2).sum()

    assert_allclose(believed[:2], 0.75 / np.hypot(1, 0.75), atol=0.05)
    assert luck(believed) < 0.6 * luck(observed)


def test_copies_of_a_subjects_sample_are_not_fresh_evidence():
    cohort = simulate_cohort(np.random.default_rng(1), 40, 30)
    features, rows = learn_curves(cohort.levels, cohort.kind)[1], np.tile(np.arange(40), 2)
    once = estimate_signal(features, cohort.labels, cohort.groups, SHRINKAGE)
    twice = estimate_signal(features[rows], cohort.labels[rows], rows, SHRINKAGE)
    assert_allclose(twice.covariances, once.covariances, atol=1e-3)
    assert_allclose(twice.ridge, once.ridge, atol=1e-3)
