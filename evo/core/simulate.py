"""Simulated cohorts with a known truth."""

import numpy as np
from numpy.random import Generator

from evo.core.cohort import Cohort
from evo.core.measurement import Measurement


def simulate_cohort(
    rng: Generator,
    samples: int = 60,
    markers: int = 30,
    planted: int = 3,
    effect: float = 1.0,
    classes: int = 2,
    copies: int = 1,
) -> Cohort:
    """Independent log-normal intensities of `samples` subjects in equal classes.

    The first `planted` markers are raised by `effect` standard deviations in cases, so the best
    possible AUC is Φ(effect · √(planted / 2)). With more classes, they take turns to mark one. Each
    subject gives `copies` near-identical samples.
    """
    labels = np.arange(samples) % classes
    logs = rng.standard_normal((samples, markers))
    for marker in range(planted):
        logs[labels == 1 + marker % (classes - 1), marker] += effect
    subject = np.repeat(np.arange(samples), copies)
    logs = logs[subject]
    if copies > 1:
        logs += 0.05 * rng.standard_normal(logs.shape)
    return Cohort(
        values=np.exp(logs),
        samples=tuple(f"simulated{row}" for row in range(len(subject))),
        markers=tuple(f"m{column}" for column in range(markers)),
        measurement=Measurement(kind="intensity"),
        labels=labels[subject],
        classes=("control", "case") if classes == 2 else tuple(f"class{k}" for k in range(classes)),
        subjects=tuple(f"subject{each}" for each in subject) if copies > 1 else (),
        format="simulated",
    )
