"""The plots of the campaign's report: each a row per method, marker or cohort."""

from collections.abc import Iterable

import pandas as pd
from matplotlib.axes import Axes

from evo.readers.names import short_names
from evo.report.svg import COLOURS, FAINT

_LONGEST_LABEL = 30


def draw_aucs(rows: pd.DataFrame, axes: Axes) -> None:
    """Each method's held-out AUC with its interval."""
    places = _rows(axes, rows["method"])
    axes.axvline(0.5, color=FAINT, linestyle="--", linewidth=1)
    axes.hlines(places, rows["auc_low"], rows["auc_high"], color=COLOURS[0])
    axes.plot(rows["auc"], places, "o", color=COLOURS[0], clip_on=False)
    axes.set_xlim(min(0.4, rows["auc_low"].min()), 1)
    axes.set_xlabel("held-out AUC, with its 95% interval")


def draw_frequencies(rows: pd.DataFrame, axes: Axes) -> None:
    """The share of folds that chose each marker."""
    axes.barh(_rows(axes, short_names(rows["marker"]).values()), 100 * rows["frequency"], 0.7)
    axes.set(xlim=(0, 100), xlabel="% of outer folds")


def draw_time(seconds: "pd.Series[float]", axes: Axes) -> None:
    """CPU time, in the unit that suits the longest."""
    unit, size = ("hours", 3600) if seconds.max() > 7200 else ("seconds", 1)
    axes.barh(_rows(axes, seconds.index), seconds / size, 0.7)
    axes.set_xlabel(f"CPU {unit}")


def _rows(axes: Axes, names: Iterable[str]) -> list[int]:
    labels = [
        name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 1]}…" for name in names
    ]
    places = list(range(len(labels)))
    axes.set_yticks(places, labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.grid(False, axis="y")
    return places
