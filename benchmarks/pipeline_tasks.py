"""Simulated tasks that suit a forest badly."""

from dataclasses import replace

import numpy as np

from evo.core.simulate import simulate_cohort


def dense_linear(rng, samples, markers=200):
    """Every marker is raised a little in cases; the best possible AUC is 0.98."""
    return simulate_cohort(rng, samples, markers, planted=markers, effect=3 / markers**0.5)


def log_ratio(rng, samples, markers=50):
    """Only the ratio of two markers tells, under a loading that varies far more; at best 0.98."""
    cohort = simulate_cohort(rng, samples, markers, planted=0)
    logs = np.log(cohort.values)
    logs[:, :2] += 2.1 * np.outer(cohort.labels, [1, -1])
    logs += 8 * rng.standard_normal((samples, 1))
    return replace(cohort, values=np.exp(logs / 4))


def halves(cohort, training):
    """The first samples to train on, and the rest to test on."""
    return cohort.take(np.arange(training)), cohort.take(np.arange(training, len(cohort)))
