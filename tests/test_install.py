"""The package works when installed away from the checkout."""

import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


@pytest.mark.system
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo_and_finds_its_search_spaces(source, tmp_path):
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run("uv", "build", "--out-dir", tmp_path, cwd=ROOT)
        (package,) = tmp_path.glob("*.whl")
    run("uv", "venv", "env", cwd=tmp_path)
    run("uv", "pip", "install", "--python", "env", package, cwd=tmp_path)
    run(tmp_path / "env/bin/evopanel", "demo", "--out", "demo", cwd=tmp_path)
    assert "panel" in (tmp_path / "demo/summary.csv").read_text()
    assert (tmp_path / "demo/report.html").stat().st_size > 10_000
    for folder in ("search_spaces", "experiments"):
        installed = {path.name for path in tmp_path.glob(f"env/**/evo/shipped/{folder}/*.toml")}
        assert installed == {path.name for path in (ROOT / folder).glob("*.toml")}
    assert not list(tmp_path.glob("env/**/site-packages/nvidia*"))
