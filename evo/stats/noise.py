"""The search for hidden noise: residual subspace, entropy and two-step clustering. No labels."""

import warnings
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator
from scipy.special import bdtrc, fdtrc, xlogy

from evo.core.seeds import draw_seed
from evo.core.types import Bools, Floats, Ints

LIMIT = 3 / np.log10(111) ** 2  # of the largest squared entropy: 3 of 4.18 at N = 111
CHANCE = 0.05  # that Gaussian noise passes the line drawn for it
NORMAL = 0.5  # of a marker's variance that the leading components explain, if it is "normal"
LOW_IMPORTANCE = 0.2
_PRECLUSTERS, _DRAWS = 16, 1000


@dataclass(frozen=True)
class Entropies:
    """Per marker: its squared entropy, the published limit, and what Gaussian noise would give."""

    squared: Floats
    limit: Floats
    noise_mean: Floats
    noise_high: Floats

    @property
    def high(self) -> Bools:
        """Past the limit and past noise, which passes the limit by itself in large cohorts."""
        return (self.squared >= self.limit) & (self.squared > self.noise_high)


@dataclass(frozen=True)
class NoiseScreen:
    """Steps 1 to 3 on one table. `importance` is NaN outside the residual subspace."""

    eigenvalues: Floats
    noise_edge: float
    explained: Floats
    residual: Bools
    entropies: Entropies
    importance: Floats

    @property
    def flagged(self) -> Bools:
        """Residual markers of high entropy."""
        return self.residual & self.entropies.high

    @property
    def confirmed(self) -> Bools:
        """Flagged markers that play little part in the clusters."""
        return self.flagged & (self.importance <= LOW_IMPORTANCE)

    @property
    def p_value(self) -> float:
        """The chance of so many flags if every residual marker were Gaussian noise."""
        flags = int(self.flagged.sum())
        return float(bdtrc(flags - 1, int(self.residual.sum()), CHANCE)) if flags else 1.0


def screen_noise(features: Floats, rng: Generator) -> NoiseScreen:
    """Screen standardised features of independent samples; NaN is missing."""
    filled = np.nan_to_num(features)
    varies = np.ptp(filled, axis=0) > 1e-9
    centred = filled - filled.mean(axis=0)
    scaled = centred / np.where(varies, np.linalg.norm(centred, axis=0), np.inf)
    _, lengths, axes = np.linalg.svd(scaled, full_matrices=False)
    edge = float((1 + np.sqrt(varies.sum() / len(filled))) ** 2)  # Marchenko and Pastur
    leading = lengths**2 > edge
    explained = np.square(lengths[leading, None] * axes[leading]).sum(axis=0)
    residual = varies & (explained < NORMAL)
    importance = np.full(len(residual), np.nan)
    if residual.any():
        part = filled[:, residual]
        importance[residual] = cluster_importance(part, two_step_clusters(part, rng))
    return NoiseScreen(lengths**2, edge, explained, residual, entropies(features), importance)


def squared_entropy(values: Floats) -> float:
    """Of a histogram with as many equal bins as values, from least to greatest, in base 10."""
    count = len(values)
    if count < 2 or not np.ptp(values):
        return 0.0
    bins = np.minimum(((values - values.min()) / np.ptp(values) * count).astype(int), count - 1)
    shares = np.bincount(bins) / count
    return float((xlogy(shares, shares).sum() / np.log(10)) ** 2)


def entropies(features: Floats) -> Entropies:
    """Each column on its own known values."""
    known = [column[~np.isnan(column)] for column in features.T]
    counts = [max(len(values), 2) for values in known]
    mean, high = np.array([_noise(count) for count in counts]).reshape(-1, 2).T
    squared = np.array([squared_entropy(values) for values in known])
    return Entropies(squared, LIMIT * np.log10(counts) ** 2, mean, high)


@cache
def _noise(count: int) -> tuple[float, float]:
    rng = np.random.default_rng(count)
    draws = [squared_entropy(rng.standard_normal(count)) for _ in range(_DRAWS)]
    return float(np.mean(draws)), float(np.quantile(draws, 1 - CHANCE))


def two_step_clusters(features: Floats, rng: Generator) -> Ints:
    """Two groups: k-means pre-clusters, merged by the least loss of Gaussian log-likelihood."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    count = max(2, min(_PRECLUSTERS, len(features) // 4))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct samples than asked for
        first = KMeans(count, n_init=3, random_state=draw_seed(rng)).fit_predict(features)
    clusters = [np.flatnonzero(first == each) for each in np.unique(first)]
    overall = features.var(axis=0)  # added to each variance, so that a tiny cluster has one

    def misfit(rows: Ints) -> float:
        return float(len(rows) * np.log(overall + features[rows].var(axis=0)).sum() / 2)

    while len(clusters) > 2:
        own = list(map(misfit, clusters))
        _, a, b = min(
            (misfit(np.concatenate([clusters[a], clusters[b]])) - own[a] - own[b], a, b)
            for b in range(len(clusters))
            for a in range(b)
        )
        clusters[a] = np.concatenate([clusters[a], clusters.pop(b)])
    return np.isin(np.arange(len(features)), clusters[-1]).astype(np.int64)


def cluster_importance(features: Floats, clusters: Ints) -> Floats:
    """−log10 p of each column's F test between two clusters, over the largest such value."""
    parts = [features[clusters == each] for each in np.unique(clusters)]
    within = np.sum([len(part) * part.var(axis=0) for part in parts], axis=0)
    between = np.maximum(len(features) * features.var(axis=0) - within, 0)
    freedom = max(len(features) - 2, 1)
    p_values = fdtrc(1, freedom, freedom * between / np.maximum(within, 1e-12))
    strength = -np.log10(np.maximum(p_values, 1e-300))
    return np.asarray(strength / max(strength.max(), 1e-12))
