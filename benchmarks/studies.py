"""The studies' speed beside the tools that their papers used, in CPU seconds on one core.

python -m benchmarks.studies mixed       # needs Rscript with lme4
python -m benchmarks.studies proteomic   # needs the `boruta` package
"""

import argparse
import subprocess
import time

import numpy as np
import pandas as pd

import evo
from benchmarks.cohorts import DATA

# By table: the outcome, its value in cases, the predictors and the subject.
LONGITUDINAL = {
    "toenail": ("outcome", "moderate or severe", ["treatment", "time"], "patientID"),
    "Contraception": ("use", "Y", ["age", "urban", "livch"], "district"),
    "ohio": ("resp", 1, ["age", "smoke"], "id"),
}
LME4 = """
suppressMessages(library(lme4))
d <- read.csv(file("stdin"))
f <- reformulate(c(setdiff(names(d), c("y", "g")), "(1 | g)"), "y")
once <- function() system.time(glmer(f, d, binomial, nAGQ = 25))[["user.self"]]
cat(min(once(), once()))
"""


def longitudinal(name, folder=DATA):
    """X with treatment contrasts in the order of the formula, y, and the subjects."""
    outcome, case, predictors, subject = LONGITUDINAL[name]
    table = pd.read_csv(folder / "longitudinal" / f"{name}.csv")
    parts = [pd.get_dummies(table[[each]], drop_first=True, dtype=float) for each in predictors]
    return pd.concat(parts, axis=1), (table[outcome] == case).astype(int), table[subject]


def cpu_seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def mixed(_):
    """A fit with standard errors at 25 points: the better of two, without either's start-up."""
    for name in LONGITUDINAL:
        X, y, groups = longitudinal(name)
        fit = evo.MixedLogisticRegression(points=25).fit
        ours = min(cpu_seconds(fit, X, y, groups) for _ in range(2))
        table = X.assign(y=y, g=groups).to_csv(index=False)
        run = subprocess.run(
            ["Rscript", "-e", LME4], input=table, text=True, capture_output=True, check=True
        )
        theirs = float(run.stdout)
        print(f"{name}: mixed {ours:.3f} s, lme4 {theirs:.3f} s, {theirs / ours:.1f} times")


def peer_fold(X, y, train, test, seed):
    """One outer fold by BorutaPy and GridSearchCV, with as many settings and trees as ours."""
    from boruta import BorutaPy
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler
    from xgboost import XGBClassifier

    screen = RandomForestClassifier(max_depth=5, class_weight="balanced")
    boruta = BorutaPy(screen, n_estimators="auto", max_iter=100, random_state=seed)
    kept = X[:, boruta.fit(X[train], y[train]).support_]
    ratio = (y[train] == 0).sum() / y[train].sum()
    models = [
        (
            make_pipeline(MinMaxScaler(), LogisticRegression(class_weight="balanced")),
            {"logisticregression__C": np.geomspace(0.001, 10, 10)},
        ),
        (
            RandomForestClassifier(300, class_weight="balanced", random_state=seed),
            {"max_features": ["sqrt", 0.8], "min_samples_leaf": [1, 2, 3, 5]},
        ),
        (
            XGBClassifier(n_estimators=100, scale_pos_weight=ratio, n_jobs=1),
            {"learning_rate": [0.03, 0.3], "max_depth": [1, 2, 3, 5]},
        ),
    ]
    for model, grid in models if kept.size else []:
        search = GridSearchCV(model, grid, scoring="roc_auc", cv=4).fit(kept[train], y[train])
        search.predict_proba(kept[test])


def proteomic(options):
    """The same outer folds on both sides. Ours also sets thresholds and computes SHAP values."""
    from evo.api.inputs import load
    from evo.campaign.designs import simulate_table
    from evo.core.seeds import stream
    from evo.validation.plan import make_plan
    from evo.validation.tasks import score_fold

    table = simulate_table("proteomic", stream(0, "simulated"))
    classes = {"positive": ["localized", "generalized"], "negative": "control"}
    settings = evo.Settings(**classes, folds=4, inner_folds=4, repeats=20)
    cohort = load(table, settings)
    plan = make_plan(cohort, ["boruta+logistic", "boruta+forest", "boruta+xgboost"], settings)

    def our_fold(fold):
        for arm in plan.arms:
            score_fold(cohort, arm.method, arm.options, 0, fold, ("shap",))

    our_fold(plan.folds[-1])  # imports and compiled kernels load once in 80 folds
    folds = plan.folds[: options.folds]
    ours = [cpu_seconds(our_fold, fold) for fold in folds]
    print("evopanel, by fold:", np.round(ours, 2), flush=True)
    theirs = [
        cpu_seconds(peer_fold, cohort.values, cohort.labels, fold.train, fold.test, fold.fold)
        for fold in folds
    ]
    print("BorutaPy and GridSearchCV, by fold:", np.round(theirs, 2))
    whole = [np.mean(each) * len(plan.folds) for each in (ours, theirs)]
    print(f"80 folds: {whole[0]:.0f} s against {whole[1]:.0f} s, {whole[1] / whole[0]:.1f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["mixed", "proteomic"])
    parser.add_argument("--folds", type=int, default=3, help="how many outer folds to time")
    arguments = parser.parse_args()
    {"mixed": mixed, "proteomic": proteomic}[arguments.benchmark](arguments)
