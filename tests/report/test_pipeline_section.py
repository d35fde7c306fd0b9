import runpy

import numpy as np
import pandas as pd
import pytest

import evo
from evo.core.simulate import simulate_cohort
from evo.report.blocks import Bullets
from evo.report.sections.pipelines import section

COHORT = simulate_cohort(np.random.default_rng(0), 40, 8, effect=2.0)
TABLE = pd.DataFrame(COHORT.values, columns=COHORT.markers).assign(
    sample=COHORT.samples, label=np.array(COHORT.classes)[COHORT.labels]
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("result")
    settings = {"space": "light", "max_evaluations": 6, "folds": 2, "repeats": 1, "workers": 1}
    return out, evo.compare(TABLE, out, methods="pipeline", progress=False, **settings)


def test_the_report_draws_the_winner_the_shares_and_the_progress(run):
    out, result = run
    page = (out / "report.html").read_text()
    for title in ("The winner, with", "share of the winners", "Progress by generation"):
        assert title in page
    assert f">{result.model.scorer.members[0].recipe.classifier.name}</text>" in page


def test_the_folders_script_and_table_reproduce_its_model(run, tmp_path):
    out, _ = run
    table = out / "pipeline_training.csv"
    runpy.run_path(str(out / "pipeline.py"))["main"](table, table, tmp_path / "scores.csv")
    expected = evo.load_model(out).predict(COHORT).scores[:, 0]
    np.testing.assert_allclose(pd.read_csv(tmp_path / "scores.csv").score, expected, atol=1e-9)


def test_a_kill_in_any_outer_fold_is_marked(run, monkeypatch):
    def cautions():
        return " ".join(next(b for b in section(run[1]).blocks if isinstance(b, Bullets)).items)

    assert "killed" not in cautions()
    monkeypatch.setitem(run[1].outcomes["pipeline"].briefs[1], "kills", {"memory": 2})
    assert "killed in 1 of the 3 searches (2 ran out of memory)" in cautions()
