"""Stability selection (Meinshausen and Bühlmann, 2010)."""

from collections import Counter
from collections.abc import Collection, Sequence
from math import ceil
from typing import NamedTuple


class Stability(NamedTuple):
    """How often each marker was selected, and which were selected often enough."""

    frequencies: dict[str, float]
    mean_size: float
    threshold: float
    false_selections: float
    stable: tuple[str, ...]


def stability_threshold(selected: float, markers: int, false: float = 1.0) -> tuple[float, float]:
    """(1 + q²/(p·E))/2 and E, which is raised to a whole number if the threshold would pass 1."""
    if selected**2 > markers * false:
        false = ceil(selected**2 / markers)
    return (1 + selected**2 / (markers * false)) / 2, false


def stable_markers(folds: Sequence[Collection[str]], markers: int, false: float = 1.0) -> Stability:
    """Those chosen in every fold, or else those at the threshold. An empty fold counts too."""
    counts = Counter(name for chosen in folds for name in chosen)
    frequencies = {name: count / len(folds) for name, count in counts.most_common()}
    size = counts.total() / len(folds)
    threshold, false = stability_threshold(size, markers, false)
    least = 1.0 if len(folds) in counts.values() else threshold
    stable = tuple(name for name, share in frequencies.items() if share >= least)
    return Stability(frequencies, size, threshold, false, stable)
