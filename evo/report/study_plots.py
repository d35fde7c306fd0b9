"""Plots for the analyses, of plain arrays. Bind one's data with `partial` to make a `Plot`."""

from collections.abc import Mapping, Sequence
from textwrap import wrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter, PercentFormatter

from evo.core.types import Bools, Floats, Ints
from evo.report.plots import GUIDE, clip, name_rows, percent_square
from evo.report.svg import COLOURS, FAINT, INK, MUTED

BANDS = {"poor": 0.0, "reasonable": 0.7, "good": 0.8, "excellent": 0.9}  # each from this share on
_MOST_POINTS = 250  # of one box or swarm
_LOW_TO_HIGH = LinearSegmentedColormap.from_list("levels", [COLOURS[0], "#c9ced6", COLOURS[1]])


def _jitter(count: int, width: float) -> Floats:
    return np.random.default_rng(0).uniform(-width, width, count)


def _thinned(values: Floats) -> Floats:
    return values[:: 1 + len(values) // _MOST_POINTS]


def boxes(groups: Mapping[str, Floats], label: str, axes: Axes) -> None:
    """A box and its points for each group; whiskers reach 1.5 times the box."""
    known = [values[~np.isnan(values)] for values in groups.values()]
    for place, values in enumerate(map(_thinned, known)):
        axes.plot(place + _jitter(len(values), 0.22), values, "o", ms=3, alpha=0.45, mew=0)
    line = {"color": INK, "linewidth": 1}
    styles = {f"{part}props": line for part in ("box", "whisker", "median")}
    shape = {"widths": 0.6, "showfliers": False, "showcaps": False}
    axes.boxplot(known, positions=range(len(known)), **shape, **styles)  # type: ignore[arg-type]
    room = max(int(15.5 * (axes.figure.bbox.width / axes.figure.dpi - 0.7) / len(known)), 4)
    words = [name.replace("_", " ") for name in groups]
    names = ["\n".join(wrap(name, room, max_lines=2, placeholder="…")) for name in words]
    axes.set_xticks(range(len(known)), names, size=8)
    axes.set(ylabel=label)
    axes.grid(axis="x", visible=False)


def bands(series: Mapping[str, Floats], axes: Axes) -> None:
    """Each series is rows of (specificity, sensitivity). A band needs both to reach it."""
    for name, least in BANDS.items():
        if least:
            axes.fill_between([least, 1.02], least, 1.02, color=COLOURS[2], alpha=0.1, linewidth=0)
        corner = (least or 0.6) + 0.005
        axes.text(corner, corner, name, size=7, color=MUTED, va="bottom")
    for index, (name, rows) in enumerate(series.items()):
        nudged = rows + np.random.default_rng(index).uniform(-0.012, 0.012, rows.shape)
        axes.plot(*nudged.T, "osD^v"[index % 5], ms=4.5, alpha=0.65, mew=0, label=clip(name, 20))
    lowest = min(0.6, *(float(rows.min()) for rows in series.values()))
    percent_square(axes, "specificity", "sensitivity", max(lowest - 0.15, 0.0))
    axes.legend(loc="lower left", fontsize=8, handletextpad=0.2)


def lines(series: Mapping[str, Floats], across: str, up: str, axes: Axes) -> None:
    """Shares at 1, 2, 3 and so on."""
    for index, (name, shares) in enumerate(series.items()):
        style = "osD^v"[index % 5] + "-"
        axes.plot(1 + np.arange(len(shares)), shares, style, ms=4, lw=1.4, label=clip(name, 26))
    low, high = axes.get_ylim()
    axes.set(xlabel=across, ylabel=up, ylim=(low - 0.5 * (high - low) - 0.02, min(high, 1.01)))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(loc="lower right", fontsize=8)


def beeswarm(swarms: Mapping[str, Floats], axes: Axes) -> None:
    """Each swarm is rows of (SHAP value, the marker's rank from 0 to 1)."""
    for row, points in enumerate(swarms.values()):
        values, ranks = _thinned(points).T
        counts, edges = np.histogram(values, 15)
        crowd = counts[np.clip(edges.searchsorted(values) - 1, 0, 14)] / counts.max()
        heights = row + _jitter(len(values), 0.38) * crowd
        axes.scatter(values, heights, 9, _LOW_TO_HIGH(np.nan_to_num(ranks, nan=0.5)), linewidths=0)
    axes.axvline(0, **GUIDE)
    name_rows(axes, list(swarms))
    axes.set(xlabel="SHAP value, in log-odds")


def amounts(names: Sequence[str], values: Floats, label: str, axes: Axes) -> None:
    """A bar per name."""
    axes.barh(range(len(names)), values, 0.65)
    name_rows(axes, names)
    axes.set(xlabel=label)


def odds_ratios(names: Sequence[str], figures: Floats, axes: Axes) -> None:
    """A row per name from (ratio, low, high), on a log axis."""
    ratio, low, high = np.clip(figures, 1e-3, 1e3).T
    axes.hlines(range(len(names)), low, high, color=COLOURS[0], alpha=0.45, linewidth=3)
    axes.plot(ratio, range(len(names)), "o")
    axes.axvline(1, **GUIDE)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.3g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    name_rows(axes, names)
    axes.set(xlabel="odds ratio (95% interval)")


def embedding(places: Floats, labels: Ints, classes: Sequence[str], axes: Axes) -> None:
    """Samples in two dimensions that have no unit."""
    for label, name in enumerate(classes):
        shape = "osD^v"[label % 5]
        axes.plot(*places[labels == label].T, shape, ms=3.5, alpha=0.7, mew=0, label=clip(name))
    low, high = axes.get_ylim()
    axes.set(xticks=[], yticks=[], ylim=(low, high + 0.18 * (high - low)))
    axes.legend(loc="upper center", ncols=4, fontsize=8, handletextpad=0, columnspacing=0.8)


def scree(eigenvalues: Floats, edge: float, axes: Axes) -> None:
    """Each component's variance, beside the most that noise gives."""
    colours = [COLOURS[0] if each > edge else FAINT for each in eigenvalues]
    axes.bar(1 + np.arange(len(eigenvalues)), eigenvalues, color=colours)
    axes.axhline(edge, color=COLOURS[1], linewidth=1.2, label="the most that noise gives")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="component", ylabel="eigenvalue")
    axes.legend(loc="upper right")


def entropy(figures: Floats, flagged: Bools, limit: float, noise: float, axes: Axes) -> None:
    """Rows of (squared entropy, clustering importance)."""
    axes.plot(*figures[~flagged].T, "o", color=FAINT, ms=5)
    axes.plot(*figures[flagged].T, "o", color=COLOURS[0], ms=6, label="flagged")
    axes.axvline(limit, ymax=0.76, **GUIDE, label="published limit")
    axes.axvline(noise, ymax=0.76, color=COLOURS[1], linewidth=1.2, label="95% of noise is below")
    axes.set(xlabel="squared entropy", ylabel="clustering importance", ylim=(-0.05, 1.4))
    axes.set_yticks([0, 0.25, 0.5, 0.75, 1])
    axes.legend(loc="upper left", fontsize=8, labelspacing=0.2)
