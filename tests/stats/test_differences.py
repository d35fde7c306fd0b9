import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from statsmodels.stats.multitest import multipletests

from benchmarks.metrics import declared_different
from evo.stats.differences import holm, paired_differences


def test_the_corrected_t_is_scipys_paired_t_scaled_for_overlap():
    first, second = np.random.default_rng(0).normal([[0.85], [0.8]], 0.05, (2, 15))
    (pair,) = paired_differences({"first": first, "second": second}, folds=5)
    t = stats.ttest_rel(first, second).statistic / np.sqrt(2 * (1 + 15 / 4))
    assert pair.p_value == pair.p_adjusted == approx(2 * stats.t.sf(abs(t), 14))
    gap = np.mean(first - second)
    assert (pair.low, pair.high) == approx(stats.t.interval(0.95, 14, gap, abs(gap / t)))


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_holm_equals_statsmodels(p_values):
    expected = multipletests(p_values, method="holm")[1]
    assert holm(np.array(p_values)) == approx(expected)


@given(st.integers(0, 10_000))
def test_an_interval_excludes_zero_exactly_when_the_methods_differ(seed):
    rng = np.random.default_rng(seed)
    figures = {f"method{k}": rng.normal(0.06 * k, 0.05, 15) for k in range(5)}
    for pair in paired_differences(figures, folds=5):
        assert pair.different == (pair.low > 0 or pair.high < 0)


def test_identical_or_missing_figures_cannot_be_told_apart():
    same, missing = np.linspace(0.6, 0.9, 10), np.full(10, np.nan)
    pairs = paired_differences({"a": same, "b": same, "c": missing}, folds=5)
    assert [pair.p_adjusted for pair in pairs] == [1, 1, 1]


def test_a_perfect_method_is_told_from_a_constant_one():
    (pair,) = paired_differences({"perfect": np.ones(15), "constant": np.full(15, 0.5)}, folds=5)
    assert pair.different


def test_equal_methods_are_rarely_declared_different_and_a_useless_one_is():
    assert declared_different([0.6, 0.6], samples=60, runs=120) <= 0.075
    assert declared_different([1.0, 0.0], samples=100, runs=30) >= 0.7
