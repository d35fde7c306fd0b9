import io
from math import log10

import numpy as np
import pandas as pd
import pytest

import evo
from evo.cli.main import main


def cq(copies, slope=-3.4, intercept=38.0):
    return intercept + slope * log10(copies)


def standards(target="A", **curve):
    return [("", target, "standard", cq(10**k, **curve), 10**k) for k in range(2, 6)]


def sample(name, *values, target="A"):
    return [(name, target, "unknown", value, None) for value in values]


def plate(path, rows):
    path.parent.mkdir(exist_ok=True)
    table = pd.DataFrame(rows, columns=["sample", "target", "role", "cq", "quantity"])
    table.insert(0, "well", [f"{'ABCDEFGH'[k // 12]}{k % 12 + 1}" for k in range(len(rows))])
    table.to_csv(path, index=False)
    return path


def test_curve_and_quantities_match_the_instrument(shared_data):
    file = shared_data / "formats" / "quantstudio" / "appbio_quantstudio_example04.txt"
    results = io.StringIO(file.read_text().partition("[Results]")[2])
    own = pd.read_csv(results, sep="\t", thousands=",").query("Task == 'UNKNOWN'")
    found = evo.quantify(file)
    curve = found.curves.iloc[0]
    assert (round(curve.slope, 3), round(curve.intercept, 3)) == (-3.383, 39.814)
    assert (round(curve.efficiency, 1), round(curve.r_squared, 3)) == (97.5, 0.997)
    # The file rounds Cq to 0.001 cycle, which is 0.035% either way.
    wells = found.wells.set_index("well").loc[own["Well Position"], "copies"]
    np.testing.assert_allclose(wells, own["Quantity"], rtol=5e-4)
    means = found.copies.set_index("sample").loc[own["Sample Name"], "RNase P"]
    np.testing.assert_allclose(means, own["Quantity Mean"], rtol=2e-4)


def test_each_plate_has_its_own_curve_even_under_one_file_name(tmp_path):
    late = {"slope": -3.2, "intercept": 40}
    plates = [
        plate(tmp_path / "1" / "run.csv", standards() + sample("a", cq(500))),
        plate(tmp_path / "2" / "run.csv", standards(**late) + sample("b", cq(500, **late))),
    ]
    found = evo.quantify(plates)
    assert found.copies["A"].tolist() == pytest.approx([500, 500])
    assert found.curves["slope"].tolist() == pytest.approx([-3.4, -3.2])
    assert not any(note.startswith("Warning") for note in found.notes)


@pytest.mark.parametrize(
    ("rows", "flag"),
    [
        (standards(slope=-3.7), "efficiency outside"),
        (standards(slope=-3.0), "efficiency outside"),
        ([*standards(), ("", "A", "standard", cq(1000) + 2, 1000)], "R² under 0.98"),
        (standards()[:2], "fewer than 3 levels"),
        (standards(slope=3.3, intercept=10), "no curve"),
        ([*standards(), ("", "A", "NTC", 36, None)], "contaminated blank"),
    ],
)
def test_a_poor_curve_is_flagged(tmp_path, rows, flag):
    found = evo.quantify(plate(tmp_path / "p.csv", rows))
    assert flag in found.curves.loc[0, "flags"]
    assert any(note.startswith("Warning") and flag in note for note in found.notes)


def test_doubtful_values_are_flagged_and_sound_ones_are_not(tmp_path):
    samples = {
        "": (25, 25.2),
        "replicates disagree": (24, 26),
        "above the curve": (15,),
        "below the curve; near a contaminated blank": (33,),
        "detected in only some replicates": (25, "Undetermined"),
        "failed well": (25, "failed"),
    }
    rows = [row for k, values in enumerate(samples.values()) for row in sample(f"s{k}", *values)]
    first = plate(tmp_path / "1.csv", [*standards(), ("", "A", "NTC", 37, None), *rows])
    found = evo.quantify([first, plate(tmp_path / "2.csv", sample("late", 25))])
    assert found.replicates["flags"].tolist() == [*samples, "curve from other plates"]


def test_a_plate_that_did_not_work_gives_no_copies(tmp_path):
    dead = [(*row[:3], "Undetermined", row[4]) for row in standards()]
    dead += [("pc", "A", "positive control", "Undetermined", None), *sample("b", "Undetermined")]
    good = plate(tmp_path / "1.csv", standards() + sample("a", cq(500)))
    found = evo.quantify([good, plate(tmp_path / "2.csv", dead)])
    np.testing.assert_allclose(found.copies["A"], [500, np.nan])
    assert any("controls did not amplify" in note for note in found.notes)


def test_written_tables_read_back_with_their_kind_and_gaps(tmp_path):
    rows = standards() + sample("a", cq(800)) + sample("=b", "Undetermined") + sample("c", "failed")
    for name, first, second in (("a", 20, 22), ("=b", 20, 20), ("c", 19, 19)):
        rows += sample(name, first, target="R1") + sample(name, second, target="R2")
    file, out = plate(tmp_path / "p.csv", rows), tmp_path / "out"
    assert main(["quantify", str(file), "--reference", "r1,R2", "--out", str(out)]) == 0
    expected = {
        "copies": ("copies", [800, 0, np.nan]),
        "cq": ("cq", [cq(800), -np.inf, np.nan]),
        "delta_cq": ("cq", [cq(800) - 21, -np.inf, np.nan]),
    }
    for name, (kind, values) in expected.items():
        cohort = evo.read_cohort(out / f"{name}.csv", labelled=False)
        assert (cohort.kind, cohort.samples) == (kind, ("a", "=b", "c"))
        np.testing.assert_allclose(cohort.values[:, 0], values)


def test_every_real_export_with_cq_is_quantified(shared_data):
    formats = shared_data / "formats"
    for file in [*formats.glob("quantstudio/*.txt"), *formats.glob("biorad_cfx/*.csv")]:
        found = evo.quantify(file)
        assert len(found.cq) == found.replicates["sample"].nunique() > 0


def test_plates_in_one_table_are_told_apart_or_refused(tmp_path):
    late, both = {"intercept": 39}, tmp_path / "layout.csv"
    files = [
        plate(tmp_path / "1.csv", standards() + sample("a", cq(500))),
        plate(tmp_path / "2.csv", standards(**late) + sample("b", cq(500, **late))),
        plate(tmp_path / "3.csv", sample("not run", None)),
    ]
    table = pd.concat(pd.read_csv(file).assign(plate=file.stem) for file in files)
    table.to_csv(both, index=False)
    np.testing.assert_allclose(evo.quantify(both).copies["A"], [500, 500, np.nan])
    table.drop(columns="plate").to_csv(both, index=False)
    with pytest.raises(evo.InputError, match='column "plate"'):
        evo.quantify(both)


def test_a_target_may_change_case_between_plates(tmp_path):
    plates = [
        plate(tmp_path / f"{name}.csv", standards(target) + sample(name, cq(500), target=target))
        for name, target in (("a", "Pg"), ("b", "PG"))
    ]
    assert evo.quantify(plates).copies["Pg"].tolist() == pytest.approx([500, 500])


def test_controls_typed_as_unknown_are_known_by_name(tmp_path):
    rows = standards() + sample("NC1", 25) + sample("positive control", "Undetermined")
    rows += sample("extraction blank", 28) + sample("Neg_ctrl-2", 35) + sample("NTC_A", 36)
    found = evo.quantify(plate(tmp_path / "p.csv", rows))
    assert found.copies["sample"].tolist() == ["NC1"]
    assert found.curves.loc[0, "blank_cq"] == 28
    assert any("controls did not amplify" in note for note in found.notes)


@pytest.mark.parametrize(("other", "copies"), [("Undetermined", np.nan), (25, 0)])
def test_an_empty_cq_is_a_failure_where_not_detected_is_spelt_out(tmp_path, other, copies):
    file = plate(tmp_path / "p.csv", standards() + sample("a", None) + sample("b", other))
    np.testing.assert_equal(evo.quantify(file).copies["A"][0], copies)


def test_a_standard_whose_quantity_is_no_number_is_refused(tmp_path):
    with pytest.raises(evo.InputError, match=r'row 6 has "10\^6"'):
        evo.quantify(plate(tmp_path / "p.csv", [*standards(), ("", "A", "standard", 18, "10^6")]))
