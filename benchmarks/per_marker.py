"""Held-out AUC per marker: the panel against its peers, on identical splits.

    python -m benchmarks.per_marker FILE.csv

FILE.csv keeps each fit's figures, so a second run only adds what is missing. Delete a method's rows
to measure it again.
"""

import sys
import time
import warnings
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import roc_auc_score

from benchmarks.cohorts import benchmark_names, load
from benchmarks.peers import PEERS, SIZES
from evo.core.fit_options import FitOptions
from evo.core.seeds import stream
from evo.core.settings import ValidationOptions
from evo.core.simulate import simulate_cohort
from evo.core.splits import stratified_splits
from evo.fitness.curves import learn_logs
from evo.methods.registry import find_method
from evo.validation.folds import outer_folds

SIGNALS = ("sparse", "dense", "correlated", "shared noise", "interacting")


def planted(signal, samples, rng, markers=300):
    cohort = simulate_cohort(rng, samples, markers, planted=0)
    logs, case = np.log(cohort.values), cohort.labels[:, None]
    blocks, block = rng.standard_normal((samples, 30)), np.arange(markers) % 30
    if signal == "sparse":
        logs[:, :4] += case * [1.1, 0.9, 0.7, 0.6]
    elif signal == "dense":
        logs[:, :75] += case * rng.normal(0, 0.35, 75)
    elif signal == "correlated":
        blocks[:, :4] += case * [1.2, 0.9, 0.7, 0.6]
        loading = rng.uniform(0.5, 0.95, markers)
        logs = logs * np.sqrt(1 - loading**2) + loading * blocks[:, block]
    elif signal == "shared noise":
        logs = 0.55 * logs + 0.7 * rng.standard_normal((samples, 1)) + 0.45 * blocks[:, block]
        logs[:, :6] += case * [0.8, 0.6, 0.6, 0.5, 0.4, 0.4]
    else:  # a case has one of three pairs raised together; a control, one marker of a pair
        rows, pair = np.arange(samples), 2 * rng.integers(3, size=samples)
        side = rng.integers(2, size=samples)
        logs[rows, pair + side] += 2.5
        logs[rows, pair + 1 - side] += 2.5 * cohort.labels
    return replace(cohort, values=np.exp(logs))


def splits():
    """Yields the set, the cohort's name, the cohort, and the training and test rows."""
    for name in benchmark_names():
        cohort = load(name)
        kind = "taxa" if cohort.kind in ("counts", "relative_abundance") else "other"
        for fold in outer_folds(cohort, ValidationOptions()):
            yield f"whole {kind}", name, cohort, fold.train, fold.test
        for people in (40, 70, 100) if len(cohort) >= 160 else ():
            parts = round(len(cohort) / people * 4)  # train on four of these
            rng = stream(0, name, people)
            dealt = stratified_splits(cohort.labels, cohort.groups, cohort.strata, parts, rng)
            for start in (0, parts - 4):
                train = np.concatenate([part.test for part in dealt[start : start + 4]])
                yield "subsampled", name, cohort, train, np.setdiff1d(range(len(cohort)), train)
    for name in ("crc_10studies", "alzheimer_csf_bader", "caries_saliva_blostein"):
        cohort = load(name)
        for fold in outer_folds(cohort, ValidationOptions(split="study")):
            if len(set(cohort.labels[fold.test])) == 2:
                yield "across studies", f"{name} {fold.fold}", cohort, fold.train, fold.test
    for signal in SIGNALS:
        for samples in (60, 200):
            for draw in range(5):
                cohort = planted(signal, samples + 600, stream(0, signal, samples, draw))
                rows = np.split(np.arange(len(cohort)), [samples])
                yield "simulated", f"{signal} {samples}", cohort, *rows


def run(method, train, test):
    if method in PEERS:
        logs = learn_logs(train.levels, train.kind)
        return list(PEERS[method](logs.apply(train.levels), train.labels, logs.apply(test.levels)))
    # Inner folds only place the threshold, which no AUC depends on.
    options = FitOptions(max_markers=max(SIZES), inner_folds=2)
    front = find_method(method).fit(train, options, stream(0)).front
    models = [[m.model for m in front if m.aim == "balanced" and m.size <= k][-1] for k in SIZES]
    return [(train.columns(model.markers), model.predict(test).scores[:, 0]) for model in models]


def measure(file):
    done = (
        set(pd.read_csv(file)[["split", "method"]].itertuples(index=False)) if file.exists() else ()
    )
    for number, (group, name, cohort, train, test) in enumerate(splits()):
        for method in (each for each in ("panel", *PEERS) if (number, each) not in done):
            start = time.process_time()
            results = run(method, cohort.take(train), cohort.take(test).without_labels())
            shared = {"split": number, "set": group, "cohort": name, "method": method}
            shared |= {"cpu": time.process_time() - start}
            rows = [
                shared
                | {"size": size, "auc": roc_auc_score(cohort.labels[test], scores)}
                | {"markers": " ".join(map(str, markers[:size]))}
                for size, (markers, scores) in zip(SIZES, results, strict=True)
            ]
            pd.DataFrame(rows).to_csv(file, mode="a", header=not file.exists(), index=False)


def overlap(panels):
    """The mean share of markers that two fits have in common."""
    sets = [set(panel.split()) for panel in panels]
    return np.mean([len(a & b) / max(len(a), len(b)) for a, b in combinations(sets, 2)])


def report(rows):
    whole = rows[rows["set"].str.startswith("whole")]
    for group, part in [("whole cohorts", whole), *rows.groupby("set")]:
        aucs = part.pivot_table("auc", "cohort", ["size", "method"])
        print(f"\n{group}: {len(aucs)} cohorts\n{aucs.mean().unstack(0).round(3)}")
        for size in SIZES:
            best = aucs[size].drop(columns=["panel", "forest_all"]).mean().idxmax()
            lead = aucs[size]["panel"] - aucs[size][best]
            low, high = stats.ttest_1samp(lead, 0).confidence_interval()
            print(f"  {size:2} markers: {lead.mean():+.3f} ({low:+.3f} to {high:+.3f}) over {best}")
    four = whole[(whole["size"] == 4) & (whole["method"] != "forest_all")]
    stability = four.groupby(["method", "cohort"])["markers"].agg(overlap).groupby("method").mean()
    cpu = whole.groupby("method")["cpu"].mean()
    print(pd.DataFrame({"overlap at 4": stability, "CPU s for all sizes": cpu}).round(2))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    measure(Path(sys.argv[1]))
    report(pd.read_csv(sys.argv[1]))
