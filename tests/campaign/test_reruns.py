import shutil

import numpy as np
import pandas as pd

import evo
from evo.core.shipped import find_toml
from evo.core.simulate import simulate_cohort
from evo.validation import plan

COHORT = simulate_cohort(np.random.default_rng(0), 24, 5)


def keys(**settings):
    return [
        task.key for task in plan.make_plan(COHORT, ["panel"], evo.Settings(**settings)).tasks()
    ]


def test_a_space_counts_by_its_content_wherever_it_is_kept(tmp_path):
    copy = shutil.copy(find_toml("search_spaces", "panel"), tmp_path / "moved.toml")
    assert keys(space=str(copy)) == keys()
    copy.write_text(copy.read_text().replace("patience = 3", "patience = 4"))
    assert not set(keys(space=str(copy))) & set(keys())


def test_tasks_of_another_library_release_are_not_reused(monkeypatch):
    before = keys()
    monkeypatch.setitem(plan.versions(), "scikit-learn", "99")
    assert not set(keys()) & set(before)


def test_a_campaign_that_replaces_a_comparison_leaves_no_old_model_to_predict_with(tmp_path):
    table = pd.DataFrame(COHORT.values, columns=COHORT.markers).assign(label=COHORT.labels)
    table.to_csv(data := tmp_path / "table.csv", index_label="sample")
    out, quick = tmp_path / "out", {"folds": 2, "repeats": 1, "progress": False, "workers": 0}
    evo.compare(data, out, methods="single", **quick)
    assert (out / "model.json").exists()
    evo.run_campaign({"methods": ["single"]}, out, data=data, overwrite=True, **quick)
    assert not (out / "model.json").exists()
    assert (out / "summary.csv").exists()
