import numpy as np
from numpy.testing import assert_allclose

from evo.core.measurement import NOT_DETECTED, Measurement

NAMES = ("a", "b", "ref")


def test_counts_become_shares_so_that_depth_cancels():
    levels = Measurement(kind="counts").levels(np.array([[1.0, 3, 0], [100, 300, 0]]), NAMES)
    assert_allclose(levels, [[0.25, 0.75, 0]] * 2)


def test_cq_is_turned_so_that_undetected_is_lowest_and_a_failed_reference_voids_the_sample():
    values = np.array([[25.0, NOT_DETECTED, 20], [25, 30, NOT_DETECTED]])
    levels = Measurement(kind="cq", reference=("ref",)).levels(values, NAMES)
    assert_allclose(levels, [[-5, -np.inf, 0], [np.nan] * 3])


def test_amounts_are_divided_by_the_references_geometric_mean():
    measurement = Measurement(kind="copies", reference=("b", "ref"))
    assert_allclose(measurement.levels(np.array([[8.0, 1, 16]]), NAMES)[0, 0], 2)


def test_zero_is_not_detected_among_amounts_but_is_a_level_among_logs():
    levels = np.array([np.nan, -np.inf, 0, 2])
    assert Measurement(kind="copies").detected(levels).tolist() == [False, False, False, True]
    assert Measurement(kind="npx").detected(levels).tolist() == [False, False, True, True]
