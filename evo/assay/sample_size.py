"""How many people a validation study needs."""

from collections.abc import Mapping, Sequence
from math import ceil

import pandas as pd

from evo.stats.intervals import Z

MARGINS = (0.15, 0.10, 0.05)
MOST_HOPED = 0.9  # a higher figure from a small study is mostly luck, and would plan too few people


def for_share(expected: float, margin: float) -> int:
    """People of one class for a 95% interval of ± `margin` on their share called right."""
    return ceil(Z**2 * expected * (1 - expected) / margin**2)


def for_auc(area: float, margin: float) -> int:
    """People of each of two classes for a 95% interval of ± `margin`, by Hanley and McNeil."""
    shared = area / (2 - area) + 2 * area**2 / (1 + area) - 2 * area**2
    size = 2
    while Z**2 * (area * (1 - area) + (size - 1) * shared) > (margin * size) ** 2:
        size += 1
    return size


def sample_sizes(
    figures: Mapping[str, float], classes: Sequence[str], prevalence: float | None
) -> pd.DataFrame:
    """A row per figure and margin. A figure that is not known is taken at its worst, one half."""
    rows = []
    for name in ("sensitivity", "specificity", "auc") if len(classes) == 2 else ("sensitivity",):
        # With more classes the held-out figure is a mean, and any one class may be nearer a half.
        known = name in figures and len(classes) == 2
        expected = min(max(figures[name], 1 - MOST_HOPED), MOST_HOPED) if known else 0.5
        basis = "worst case"
        if known:
            basis = "held-out" if expected == figures[name] else "held-out, capped"
        who, share = {
            "sensitivity": (classes[-1] if len(classes) == 2 else "each class", prevalence),
            "specificity": (classes[0], prevalence and 1 - prevalence),
            "auc": ("each class", prevalence and min(prevalence, 1 - prevalence)),
        }[name]
        for margin in MARGINS:
            people = (for_auc if name == "auc" else for_share)(expected, margin)
            row = {"figure": name, "expected": round(expected, 3), "basis": basis}
            row |= {"margin": margin, "people": people, "of": who}
            if share and len(classes) == 2:
                row["recruited_at_prevalence"] = ceil(round(people / share, 6))
            rows.append(row)
    return pd.DataFrame(rows)
