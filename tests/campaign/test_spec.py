"""What a campaign file means, and how its mistakes are told."""

from pathlib import Path

import pytest

from evo.api.campaigns import estimate_campaign
from evo.campaign.spec import read_campaign
from evo.core.errors import InputError

COHORT = "[[cohorts]]\nsimulate = {}\n"


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "campaign.toml").write_text(text)
        return tmp_path / "campaign.toml"

    return write


def test_settings_apply_from_the_top_down_and_paths_start_at_the_file(file, tmp_path):
    path = file("""
        seeds = 3
        max_markers = 2
        folds = 3
        repeats = 4
        contrasts = [{ positive = "b" }, { positive = "c", max_markers = 6 }]
        [[cohorts]]
        data = "gut/table.csv"
        metadata = "gut/samples.csv"
        max_markers = 5
        [[cohorts]]
        data = ["oral.tsv.gz"]
        positive = 1
    """)
    spec = read_campaign(path, repeats=1)
    found = [(q.cohort, q.settings.positive, q.settings.max_markers) for q in spec.questions]
    assert found == [("gut", ("b",), 5), ("gut", ("c",), 6), ("oral", ("1",), 2)]
    assert {(q.settings.folds, q.settings.repeats) for q in spec.questions} == {(3, 1)}
    assert spec.seeds == (0, 1, 2)
    assert spec.questions[0].data == (tmp_path / "gut/table.csv",)
    assert spec.questions[0].settings.metadata == tmp_path / "gut/samples.csv"


def test_the_command_line_replaces_cohorts_seeds_and_back_end(file):
    path = file(f'seeds = [4, 5]\ncluster = "slurm"\nworkers = 9\n{COHORT}')
    spec = read_campaign(path, ["mine.csv"], seed=7, workers=0, test=["new.csv"])
    (question,) = spec.questions
    assert (question.data, question.test) == ((Path.cwd() / "mine.csv",), (Path.cwd() / "new.csv",))
    assert (spec.seeds, spec.where.cluster) == ((7,), None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no cohort"),
        ("methods = [", "not valid TOML"),
        (f"method = 'panel'\n{COHORT}", 'method: unknown key. Did you mean "methods"'),
        (f"{COHORT}seeds = [1]", "cohort 1: seeds holds for the whole campaign"),
        (f"{COHORT}folds = 1", "cohort 1: folds"),
        (f"{COHORT}contrasts = [{{ postive = 1 }}]", 'contrast 1: postive.*"positive"'),
        (f"seeds = [1, 1]\n{COHORT}", '"1" comes twice'),
        (f"seeds = 99999999999\n{COHORT}", "seeds: give a list"),
        (f"seeds = [1]\nseed = 2\n{COHORT}", "Keep seeds"),
        (f"methods = ['lasso', 'Lasso']\n{COHORT}", '"lasso" comes twice'),
        (f"methods = ['laso']\n{COHORT}", 'no method "laso"'),
        (f"spaces = {{ ratio = 'panel' }}\n{COHORT}", 'spaces names "ratio"'),
        (f"spaces = ['absent.toml']\n{COHORT}", "absent.toml"),
        (f"cluster = 'slurm'\n{COHORT}", "--workers"),
        (f"format_version = 2\n{COHORT}", "format_version"),
        (f"seeds = 1000\npermutations = 10000\n{COHORT}", "more than the 10,000,000"),
        (COHORT * 2, "a name of its own"),
        ("[[cohorts]]\nname = 'x'", "either data"),
        ("[[cohorts]]\ndata = 'a.csv'\n[[cohorts]]\ndata = 'b.csv'", r"(?s)a\.csv.*b\.csv"),
    ],
)
def test_a_mistake_is_named_with_its_place(file, text, message):
    with pytest.raises(InputError, match=message) as caught:
        estimate_campaign(file(text))
    assert "campaign.toml" in str(caught.value)


def test_the_example_is_found_by_name():
    assert len(read_campaign("example").questions) == 3
