"""A ready study's questions follow the table that it is given."""

import numpy as np
import pandas as pd
import pytest

from evo import InputError
from evo.api.questions import read_all_classes, read_question, settle_questions
from evo.campaign.spec import read_campaign


@pytest.fixture
def asked(tmp_path):
    def questions(study, classes, sample_type=None, **flags):
        table = pd.DataFrame(np.random.default_rng(0).normal(size=(48, 3)), columns=list("xyz"))
        table["label"] = np.resize(classes, 48)
        if sample_type:
            table["sample_type"] = np.repeat(sample_type, 24)
        table.to_csv(tmp_path / "own.csv", index=False)
        return settle_questions(read_campaign(study, tmp_path / "own.csv", **flags)).questions

    return questions


def sides(questions):
    return [read_question(each)[0].classes for each in questions]


def test_the_published_classes_get_the_published_contrasts(asked):
    questions = asked("qpcr-severity", ["Healthy", "slight", "moderate", "severe"])
    assert sides(questions) == [
        ("Healthy", "moderate + severe"),
        ("Healthy", "moderate + severe + slight"),
        ("Healthy", "slight"),
        ("healthy", "slight", "moderate + severe"),
    ]
    assert np.bincount(read_question(questions[3])[0].labels).tolist() == [12, 12, 24]
    assert read_all_classes(list(questions)).classes == ("Healthy", "slight", "moderate", "severe")


@pytest.mark.parametrize("study", ["qpcr-severity", "proteomic-signature"])
@pytest.mark.parametrize("classes", [("healthy", "severe"), ("control", "AAA")])
def test_a_two_class_table_gets_the_one_contrast_that_it_has(asked, study, classes):
    assert sides(asked(study, classes)) == [classes]


def test_other_class_names_get_contrasts_of_the_same_shape(asked):
    shape = [("w", "a + b"), ("w", "a"), ("w", "b")]
    assert sides(asked("proteomic-signature", list("wab"), negative="w")) == [*shape, ("a", "b")]
    assert sides(asked("qpcr-severity", list("wab"), negative="w")) == [*shape, ("w", "a", "b")]
    assert sides(asked("qpcr-severity", list("wab"), negative="w", positive="b")) == [("w", "b")]
    assert len(asked("proteomic-signature", ["controls", "mild", "bad"])) == 4


def test_controls_are_never_guessed(asked):
    with pytest.raises(InputError, match="--negative"):
        asked("proteomic-signature", list("wab"))


def test_each_sample_type_is_a_cohort_of_its_own(asked):
    questions = asked("microbiome-panel", ["healthy", "case"], ["saliva", "biofilm"])
    assert [each.cohort for each in questions] == ["own biofilm", "own saliva"]
    assert [len(read_question(each)[0]) for each in questions] == [24, 24]
    assert len(asked("microbiome-panel", ["healthy", "case"])) == 1
