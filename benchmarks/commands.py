"""CPU seconds of whole commands, start-up and report included, on simulated tables."""

import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pandas as pd
from numpy.random import default_rng

import evo
from evo.core.simulate import simulate_cohort

EVOPANEL = ("-m", "evo")
SIZES = ((72, 289), (720, 289), (72, 2890))
# The quickest honest alternative: no search, no threshold, no baseline and no report.
PEER = """
import sys, numpy, pandas
from sklearn import feature_selection, linear_model, model_selection, pipeline, preprocessing
table = pandas.read_csv(sys.argv[1], index_col=0)
labels = table.pop("label")
steps = preprocessing.StandardScaler(), feature_selection.SelectKBest(k=4)
model = pipeline.make_pipeline(*steps, linear_model.LogisticRegression())
folds = model_selection.RepeatedStratifiedKFold(n_splits=5, n_repeats=3)
model_selection.cross_val_score(model, numpy.log(table), labels, cv=folds, scoring="roc_auc")
"""


def cpu_seconds(*arguments):
    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = spent()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return spent() - before


def time_commands(folder, samples, markers):
    cohort = simulate_cohort(default_rng(0), samples, markers)
    table = pd.DataFrame(cohort.values, pd.Index(cohort.samples, name="sample"), cohort.markers)
    table.insert(0, "label", cohort.labels)
    table.to_csv(data := folder / "simulated.csv")
    search = (*EVOPANEL, "search", data, "--kind", "intensity", "--out", folder / "out")
    predict = (*EVOPANEL, "predict", folder / "out", data, "--out", folder / "scores.csv")
    started = time.process_time()
    evo.search(data, kind="intensity").summary.to_csv()
    return {
        "evo.search": time.process_time() - started,
        "search": cpu_seconds(*search),
        "search again": cpu_seconds(*search),
        "predict": cpu_seconds(*predict),
        "scikit-learn": cpu_seconds("-c", PEER, data),
    }


def main():
    for name, arguments in (("numpy", ("-c", "import numpy")), ("--help", (*EVOPANEL, "--help"))):
        print(f"{name}: {median(cpu_seconds(*arguments) for _ in range(15)):.3f}")
    evo.search(simulate_cohort(default_rng(0)), folds=2, repeats=1)  # imports, and compiles
    rows = {}
    for samples, markers in SIZES:
        with TemporaryDirectory() as folder:
            rows[f"{samples} × {markers}"] = time_commands(Path(folder), samples, markers)
    print(pd.DataFrame(rows).T.round(1).to_string())


if __name__ == "__main__":
    main()
