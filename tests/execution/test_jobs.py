"""Job scripts as text, and the pool of jobs against a stand-in for each batch system."""

import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from evo.core.errors import InputError
from evo.core.run_options import RunOptions
from evo.execution import jobs
from evo.execution.job_scripts import make_job
from evo.execution.jobs import JobPool

ADDRESS = "tls://127.0.0.1:1"
KEYS = {"tls_worker_key": "SECRET\nKEY"}
DIRECTIVES = {
    "slurm": "#SBATCH|-p long|-A lab|--cpus-per-task=2|--mem=6G|-t 26:30:00|-extra",
    "pbs": "#PBS|-q long|-A lab|-l select=1:ncpus=2:mem=6144MB|-l walltime=26:30:00|-extra",
    "sge": "#$|-q long|-P lab|-pe smp 2|-l mem_free=3072M|-l h_rt=26:30:00|-S /bin/bash|-extra",
    "lsf": '#BSUB|-q long|-P "lab"|-n 2|-R "span[hosts=1]"|-W 26:30|-extra',
}
# What each system prints on submission, and for a job in its queue.
REPLIES = {
    "slurm": ("sbatch", "Submitted batch job $id", "squeue", "$id", "scancel"),
    "pbs": ("qsub", "$id.server", "qstat", "$id.server me workq evopanel -- 1 1 Q", "qdel"),
    "sge": ("qsub", "Your job $id has been submitted", "qstat", "  $id 0.5 evopanel me qw", "qdel"),
    "lsf": ("bsub", "Job <$id> is submitted to queue", "bjobs", "$id me PEND normal", "bkill"),
}


@pytest.mark.parametrize("system", DIRECTIVES)
def test_a_job_script_asks_for_what_the_options_say(system):
    options = RunOptions(
        **{"cluster": system, "workers": 8, "queue": "long", "account": "lab"},
        **{"walltime": "1-02:30:00", "worker_memory": "3GB", "interface": "ib0"},
        **{"job_setup": ["module load python"], "job_directives": ["-extra"]},
    )
    script = make_job(options, ADDRESS, "job-1", 2, KEYS, None).job_script()
    prefix, *expected = DIRECTIVES[system].split("|")
    assert {f"{prefix} {each}" for each in expected} <= set(script.splitlines())
    assert script.index("module load python") < script.index(f"-m evo.execution.job {ADDRESS}")
    assert "--workers 2 --lifetime 85860 --interface ib0" in script


def test_a_job_script_hands_over_its_keys_and_logs_to_an_oddly_named_folder(tmp_path, monkeypatch):
    logs = tmp_path / "my $(results); 'x'"
    logs.mkdir()
    python = logs / "python"
    python.write_text("#!/bin/sh\ncat")
    python.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(python))
    job = make_job(RunOptions(cluster="slurm", workers=1), ADDRESS, "job-1", 1, KEYS, logs)
    with job.job_file() as path:
        assert stat.S_IMODE(Path(path).stat().st_mode) == 0o600
        subprocess.run(["bash", path], check=True)
    assert json.loads((logs / "job-1.log").read_text()) == KEYS


@pytest.mark.parametrize("setting", ["queue", "account", "walltime", "worker_memory", "interface"])
def test_a_setting_cannot_add_lines_to_a_job_script(setting):
    with pytest.raises(InputError, match=setting):
        RunOptions.checked({setting: "1\necho"})


@pytest.fixture(params=REPLIES)
def queue(request, tmp_path, monkeypatch):
    """A pool, and the folder with a file for each job in the stand-in's queue."""
    submit, accepted, listing, row, cancel = REPLIES[request.param]
    folder = tmp_path / "queue"
    folder.mkdir()
    commands = {
        submit: f'echo >>../count; id=$(wc -l <../count); cat "$@" >$id; echo "{accepted}"',
        listing: f'echo HEADER; for id in $(ls); do echo "{row}"; done',
        cancel: 'rm -f "$@"',
    }
    for name, body in commands.items():
        (tmp_path / name).write_text(f"#!/bin/sh\ncd {folder}; {body}\n")
        (tmp_path / name).chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(jobs, "_LISTING_SECONDS", (0, 0))
    monkeypatch.setattr(jobs, "_SURPLUS_SECONDS", 0)
    options = RunOptions(cluster=request.param, workers=3)
    pool = JobPool(options, {"address": ADDRESS, "keys": KEYS}, None)
    yield pool, folder
    pool.close()


def ids(folder):
    return sorted(path.name for path in folder.iterdir())


def test_jobs_follow_the_demand_and_cancelled_ones_are_replaced(queue):
    pool, folder = queue
    pool.tend(100, {})
    pool.tend(100, {})
    assert ids(folder) == ["1", "2", "3"]
    (folder / "2").unlink()
    pool.tend(100, {})
    assert ids(folder) == ["1", "3", "4"]
    working = (folder / "3").read_text().split("--name ")[1].split()[0]
    pool.tend(1, {f"{working}/1": True})
    assert ids(folder) == ["3"]
    pool.close()
    assert ids(folder) == []


def test_jobs_that_never_connect_end_the_run(queue):
    pool, folder = queue
    pool.tend(3, {})
    for path in folder.iterdir():
        path.unlink()
    with pytest.raises(InputError, match="3 jobs ended before their workers reached"):
        pool.tend(3, {})


def test_keys_stay_out_of_scripts_that_others_can_read(queue):
    pool, folder = queue
    pool.tend(1, {})
    script = (folder / "1").read_text()
    files = list(folder.parent.glob(".evopanel-keys-*/*"))
    if "#SBATCH" in script or "#PBS" in script:
        assert "SECRET" in script and not files
    else:
        assert "SECRET" not in script
        assert [stat.S_IMODE(path.stat().st_mode) for path in files] == [0o600]
        pool.close()
        assert not files[0].parent.exists()


def test_a_missing_batch_system_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="needs `sbatch`"):
        JobPool(RunOptions(cluster="slurm", workers=1), {"address": ADDRESS, "keys": None}, None)
