"""SHAP values of any score, by sampling orders of the markers (Štrumbelj and Kononenko, 2014)."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from evo.core.types import Floats

_CELLS = 1_000_000  # scored at a time


def shapley_values(
    score: Callable[[Floats], Floats], samples: Floats, background: Floats, rng: Generator
) -> Floats:
    """Each marker's contribution to each sample's score, against the `background` samples.

    Each background sample is turned into the explained one a marker at a time, in a random order
    of its own. So a row sums exactly to the sample's score less the background's mean, and the
    values are exact for an additive score.
    """
    count, markers = background.shape
    steps = rng.permuted(np.tile(np.arange(markers), (count, 1)), axis=1)
    turned = steps[:, None, :] < np.arange(markers + 1)[:, None]
    values, block = np.empty(samples.shape), max(1, _CELLS // turned.size)
    for start in range(0, len(samples), block):
        rows = samples[start : start + block, None, None, :]
        hybrids = np.where(turned, rows, background[:, None, :])
        gains = np.diff(score(hybrids.reshape(-1, markers)).reshape(hybrids.shape[:3]))
        values[start : start + block] = np.take_along_axis(gains, steps[None], 2).mean(axis=1)
    return values
