import re
import runpy
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from evo.cli.main import main

DOCS = Path(__file__).parents[2] / "docs"


def test_the_tutorial_runs_as_written_and_its_test_works(tmp_path, monkeypatch, capsys):
    pytest.importorskip("primer3")
    monkeypatch.chdir(tmp_path)
    page, python = (DOCS / "bench.md").read_text(encoding="utf-8"), {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            exec(block, python)
        elif language == "console":
            command, expected = block.splitlines()
            assert main(shlex.split(command)[2:]) == 2
            assert expected.partition("... ")[2] in " ".join(capsys.readouterr().err.split())
        for line in block.replace("\\\n", "").splitlines() if language == "sh" else ():
            program, *words = shlex.split(line)
            if program == "python":
                monkeypatch.setattr(sys, "argv", words)
                runpy.run_path(str(DOCS / words[0]), run_name="__main__")
            else:
                assert main(words + ["--workers", "0"] * (words[0] == "search")) == 0, line

    assays = pd.read_csv("handoff/assays.csv").set_index("name")
    planted = {f"Simulatus {name}" for name in ("alpha", "beta", "gamma", "delta")}
    assert set(assays.index) == planted | {"total 16S"}
    assert set(assays.loc[sorted(planted), "assay"]) == {"specific"}
    assert assays.loc["Simulatus gamma", "direction"] == "lower in case"
    scores = pd.read_csv("scores.csv")
    cases = scores["sample"].str[1:].astype(int) % 2
    assert len(scores) == 20
    assert roc_auc_score(cases, scores["score"]) > 0.85
    assert (scores["predicted"] == cases).mean() >= 0.75
    assert python["scores"]["score"].tolist() == pytest.approx(scores["score"].tolist())
