from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import evo
from evo.assay.calibration import calibrate_cohort
from evo.assay.source import Source
from evo.cli.main import main
from evo.stats.class_ranges import class_ranges

FORMS = ("panel", "ratio", "lasso", "single", "rules", "median-distance")


def source(model, cohort):
    return Source(
        model, ranges=dict(zip(model.markers, class_ranges(cohort, model.markers), strict=True))
    )


def frame(cohort):
    table = pd.DataFrame(cohort.values, columns=cohort.markers).replace(-np.inf, "Undetermined")
    return table.assign(sample=cohort.samples, label=np.array(cohort.classes)[cohort.labels])


@pytest.mark.parametrize("form", FORMS)
def test_perfect_assays_give_the_scores_of_sequencing(form, trained, sequenced, as_cq, tmp_path):
    model, new = trained(form), sequenced(3, 200)
    done = calibrate_cohort(source(model, sequenced(0)), as_cq(sequenced(0)), {}, {"repeats": 1})
    done.model.save(tmp_path / "model.json")
    carried = evo.predict(tmp_path / "model.json", as_cq(new))
    original = model.predict(new)
    assert spearmanr(carried["score"], original.scores[:, 0]).statistic > 0.95
    assert (carried["predicted"] == new.labels).mean() > (
        original.calls == new.labels
    ).mean() - 0.06


def test_offsets_do_not_depend_on_the_share_of_cases_or_the_detection_limit(
    trained, sequenced, as_cq
):
    model, cohort = trained("panel"), sequenced(5, 2000)
    sensitive = replace(cohort, values=np.maximum(cohort.values, 1e-4))
    mostly_cases = np.flatnonzero((cohort.labels == 1) | (np.arange(2000) < 200))
    plates = as_cq(sensitive).take(mostly_cases)
    done = calibrate_cohort(source(model, sequenced(4, 2000)), plates, {}, {"repeats": 1})
    planted = cohort.columns(model.markers) - 8 + np.log2(100)  # against the ninth assay, at 100%
    np.testing.assert_allclose(done.assays["offset"], planted, atol=0.2)


def test_a_ratio_needs_no_reference(trained, sequenced, as_cq):
    plates = as_cq(sequenced(2, 40))
    plates = replace(plates, values=plates.values[:, :-1], markers=plates.markers[:-1])
    done = evo.calibrate(trained("ratio"), plates, repeats=1)
    whole = plates.take(np.flatnonzero(np.isfinite(plates.values).all(axis=1)))
    diluted = replace(whole, values=whole.values + 6)
    np.testing.assert_allclose(done.model.predict(diluted).scores, done.model.predict(whole).scores)
    assert not any("reference" in note for note in done.notes)
    others = evo.calibrate(trained("panel"), plates, repeats=1).notes
    assert any("needs a reference assay" in note for note in others)


def test_figures_on_shuffled_labels_are_chance(trained, sequenced, as_cq):
    rng, known, figures = np.random.default_rng(0), source(trained("panel"), sequenced(0)), []
    for seed in range(30):
        plates = as_cq(sequenced(10 + seed, 20))
        plates = replace(plates, labels=rng.permutation(plates.labels))
        metrics = calibrate_cohort(known, plates, {}, {"repeats": 1}).metrics.set_index("metric")
        figures.append(metrics.loc[["auc", "balanced_accuracy"], "value"])
    np.testing.assert_allclose(np.mean(figures, axis=0), 0.5, atol=0.07)


def test_a_member_of_the_front_keeps_its_floor(result_folder, sequenced, as_cq):
    front = pd.read_csv(result_folder / "front.csv").query("aim == '90% specificity'")
    done = evo.calibrate(
        result_folder / front["model"].iloc[-1], as_cq(sequenced(2, 300)), repeats=1
    )
    new = sequenced(3, 2000)
    calls = evo.predict(done.model, as_cq(new))["predicted"]
    assert 1 - calls[new.labels == 0].mean() == pytest.approx(0.9, abs=0.04)


def test_the_people_who_chose_the_panel_give_apparent_figures(result_folder, sequenced, as_cq):
    same = as_cq(sequenced(0))
    retyped = replace(same, samples=tuple(name.upper().replace("-", "_") for name in same.samples))
    assert evo.calibrate(result_folder, retyped, repeats=1).apparent
    assert not evo.calibrate(result_folder, as_cq(sequenced(2)), repeats=1).apparent


def test_predict_takes_cq_only_after_calibration(tmp_path, trained, sequenced, as_cq, capsys):
    model, data, out = (str(tmp_path / name) for name in ("m.json", "cq.csv", "qpcr.json"))
    trained("panel").save(model)
    markers = trained("panel").markers
    table = frame(as_cq(sequenced(2, 24)))[["sample", "label", *markers]]
    table.to_csv(data, index=False)
    assert main(["predict", model, data, "--out", str(tmp_path / "s.csv")]) == 2
    assert "evopanel calibrate" in capsys.readouterr().err
    table.rename(columns={markers[0]: "Pg"}).to_csv(data, index=False)
    assert main(["calibrate", model, data, "--out", out]) == 2
    assert f'--assay "{markers[0]}=TARGET"' in capsys.readouterr().err
    command = ["calibrate", model, data, "--assay", f"{markers[0]}=pg", "--repeats", "1", "--out"]
    assert main([*command, model]) == 2  # it would replace the sequencing model
    assert main([*command, out]) == 0
    assert main(["predict", out, data, "--out", str(tmp_path / "s.csv")]) == 0
    assert evo.load_model(out).markers[0] == "Pg"
    with pytest.raises(evo.InputError, match="calibrated already"):
        evo.calibrate(out, data)


def test_what_cannot_be_calibrated_is_refused(trained, fit, sequenced, as_cq):
    plates = as_cq(sequenced(2, 24))
    forest = fit("forest", sequenced(0, 30), trials=1)
    with pytest.raises(evo.InputError, match="forest model has no short formula"):
        evo.calibrate(forest, plates)
    with pytest.raises(evo.InputError, match="forest model has no short formula"):
        evo.export(forest)
    with pytest.raises(evo.InputError, match="too small"):
        evo.calibrate(trained("panel"), plates.take(np.arange(6)))
    with pytest.raises(evo.InputError, match="--kind cq"):
        evo.calibrate(trained("panel"), frame(replace(plates, values=plates.values.clip(0) - 25)))
