"""Thresholds and calibration from out-of-fold scores."""

import numpy as np

from evo.core.fit_options import FitOptions
from evo.core.types import Floats, Ints
from evo.models.decision import Decision

PENALTY = 0.25  # on the slope per standard deviation; keeps it finite when classes are apart
LEAST_SLOPE = 1e-3  # scores that point the wrong way give flat probabilities, not reversed ones


def learn_decision(
    scores: Floats, labels: Ints, options: FitOptions, apparent: Floats | None = None
) -> Decision:
    """Calibrate out-of-fold `scores`, and set the threshold that meets the floors.

    With no floor, the threshold weighs the classes equally. `apparent` holds the final model's own
    training scores, which must meet the floors too: where many samples tie, as when a whole panel
    is undetected, other models' scores cannot show on which side of the threshold the tie falls.
    """
    spread = float(scores.std()) or 1.0
    centre = scores.mean(axis=0)
    slope, offsets = _balanced_logistic((scores - centre) / spread, labels)
    slope /= spread
    priors = np.log(np.bincount(labels) / np.sum(labels == 0))[-scores.shape[1] :]
    balanced = centre - offsets / slope
    threshold, met = balanced, True
    if scores.shape[1] == 1 and (options.min_sensitivity or options.min_specificity):
        views = [scores[:, 0]] if apparent is None else [scores[:, 0], apparent[:, 0]]
        cut, met = _meet_floors(views, labels == 1, float(balanced[0]), options)
        threshold = np.array([cut])
        # One call for everybody meets any floor, and is no test.
        met &= bool(views[-1].min() < cut <= views[-1].max())
    intercept = priors - slope * balanced
    return Decision(threshold=threshold, slope=slope, intercept=intercept, floors_met=met)


def _meet_floors(
    views: list[Floats], case: np.ndarray, balanced: float, options: FitOptions
) -> tuple[float, bool]:
    """The threshold, and whether the floors can be met."""
    low, high, met = -np.inf, np.inf, True
    if floor := options.min_specificity:
        low = max(_quantile(scores[~case], floor) for scores in views)
        low += 1e-9 * max(1.0, abs(low))  # a score at the threshold is called a case
        met &= _shows(int((~case).sum()), floor)
    if floor := options.min_sensitivity:
        high = min(_quantile(scores[case], 1 - floor) for scores in views)
        high -= 1e-9 * max(1.0, abs(high))
        met &= _shows(int(case.sum()), floor)
    if np.isfinite(low) and np.isfinite(high):
        return (min(max(balanced, low), high), met) if low <= high else ((low + high) / 2, False)
    # Where a gap lies between the floor's threshold and the other class, half of it is free.
    if np.isfinite(low):
        return max(low, (low + views[0][case].min()) / 2), met
    return min(high, (high + views[0][~case].max()) / 2), met


def _quantile(scores: Floats, share: float) -> float:
    """The value that, on average, `share` of new samples fall under: rank r gives r / (n + 1)."""
    return float(np.interp(share * (len(scores) + 1) - 1, range(len(scores)), np.sort(scores)))


def _shows(samples: int, floor: float) -> bool:
    return samples / (samples + 1) >= floor


def _balanced_logistic(scores: Floats, labels: Ints) -> tuple[float, Floats]:
    """One slope and an offset per score, by Newton's method with the classes weighted equally."""
    counts = np.bincount(labels)
    classes, columns = len(counts), scores.shape[1]
    weight = (counts.min() / counts)[labels, None]
    design = np.zeros((len(labels), classes, 1 + columns))
    design[:, -columns:, 0] = scores
    design[:, -columns:, 1:] = np.eye(columns)
    flat = design.reshape(-1, 1 + columns)
    truth = np.eye(classes)[labels]
    penalty = np.diag([PENALTY] + [1e-6] * columns)
    found = np.zeros(1 + columns)
    for _ in range(50):
        logits = design @ found
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        chance = odds / odds.sum(axis=1, keepdims=True)
        expected = np.einsum("nk,nkp->np", chance, design)
        curvature = (flat.T * (weight * chance).ravel()) @ flat - (weight * expected).T @ expected
        gradient = (weight * (truth - chance)).ravel() @ flat - penalty @ found
        step = np.linalg.solve(curvature + penalty, gradient)
        size = np.abs(step).max()
        found += step / max(1.0, size / 2)
        if size < 1e-4:
            break
    if found[0] < LEAST_SLOPE:
        return LEAST_SLOPE, -LEAST_SLOPE * (weight * scores).sum(axis=0) / weight.sum()
    return float(found[0]), found[1:]
