from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from evo.core.fit_options import FitOptions
from evo.core.measurement import Measurement
from evo.core.simulate import simulate_cohort
from evo.methods.registry import find_method


def _sequenced(seed, samples=80, classes=2):
    """Percentages of eight taxa; the first three are raised in cases, and two are often absent."""
    rng = np.random.default_rng(seed)
    cohort = simulate_cohort(rng, samples, markers=8, effect=1.3, classes=classes)
    amounts = cohort.values * [0.1, 0.3, 1, 1, 3, 10, 30, 100]
    amounts[:, :2] *= cohort.values[:, :2] > 0.6
    return replace(
        cohort,
        values=100 * amounts / amounts.sum(axis=1, keepdims=True),
        samples=tuple(f"cohort{seed}-{row}" for row in range(samples)),
        measurement=Measurement(kind="relative_abundance", total=100),
        ids={name: f"0{k}" for k, name in enumerate(cohort.markers)},
    )


@pytest.fixture(scope="session")
def sequenced():
    return _sequenced


@pytest.fixture(scope="session")
def fit():
    def fit(method, cohort, **options):
        options = FitOptions(**{"max_markers": 3, "inner_folds": 2} | options)
        return find_method(method).fit(cohort, options, np.random.default_rng(0)).model

    return fit


@pytest.fixture(scope="session")
def trained(fit):
    return cache(lambda method: fit(method, _sequenced(0)))


@pytest.fixture(scope="session")
def as_cq():
    def as_cq(cohort, load_spread=2.0):
        """Noiseless Cq, with an offset for each assay and a load for each sample."""
        rng = np.random.default_rng(1)
        shares = np.hstack([cohort.values, np.full((len(cohort), 1), 100.0)])
        logs = np.log2(np.where(shares > 0, shares, 1)) + rng.normal(
            0, load_spread, (len(cohort), 1)
        )
        cq = np.where(shares > 0, 24.0 + np.arange(shares.shape[1]) - logs, -np.inf)
        markers = (*cohort.markers, "total 16S")
        return replace(cohort, values=cq, markers=markers, measurement=Measurement(kind="cq"))

    return as_cq


@pytest.fixture(scope="session")
def dna():
    def dna(seed, length=400):
        return "".join(np.random.default_rng(seed).choice(list("ACGT"), length))

    return dna


@pytest.fixture(scope="session")
def result_folder(tmp_path_factory):
    import evo

    folder = tmp_path_factory.mktemp("result")
    evo.search(_sequenced(0), folder, max_markers=3, folds=3, repeats=1, inner_folds=2, workers=0)
    return folder
