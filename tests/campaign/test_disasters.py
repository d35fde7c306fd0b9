"""The real command on real back ends gives the same bytes, whatever happens on the way."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from evo.api.campaigns import campaign_status, run_campaign
from evo.core.errors import InputError

pytestmark = pytest.mark.system

SLURM = Path(__file__).parents[2] / ".ci" / "slurm"
EVOPANEL = [sys.executable, "-c", "import sys; from evo.cli.main import main; sys.exit(main())"]
CAMPAIGN = """
methods = ["panel", "single"]
seeds = 3
repeats = 2
checkpoint_seconds = 0.02
[[cohorts]]
simulate = { samples = 60, markers = 150 }
"""


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    path = tmp_path_factory.mktemp("campaign") / "campaign.toml"
    path.write_text(CAMPAIGN)
    return path


@pytest.fixture(scope="module")
def expected(campaign):
    return predictions(run_campaign(campaign, campaign.parent / "here", workers=0).folder)


def predictions(folder):
    return (folder / "predictions.csv").read_bytes()


@contextmanager
def started(*command, **options):
    with psutil.Popen(list(map(str, command)), text=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                process.terminate()


def running(campaign, out, *flags):
    return started(*EVOPANEL, "run", campaign, "--out", out, *flags, stderr=subprocess.PIPE)


def complaints(process):
    return [line for line in process.communicate()[1].splitlines() if " of 66 tasks" not in line]


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def wait_for_records(out, count, process):
    wait_until(lambda: records(out) >= count or process.poll() is not None)


def records(out):
    return len(list(out.glob("store/records/*/*.gz")))


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_one_worker(campaign, expected, tmp_path):
    assert predictions(run_campaign(campaign, tmp_path, workers=1).folder) == expected


def test_two_workers_of_which_one_is_killed(campaign, expected, tmp_path):
    with running(campaign, tmp_path, "--workers", 2) as process:
        wait_for_records(tmp_path, 2, process)
        process.children()[0].kill()
        assert campaign_status(tmp_path).state == "running"
        with pytest.raises(InputError, match="another run"):
            run_campaign(campaign, tmp_path)
        assert (complaints(process), process.returncode) == ([], 0)
    assert predictions(tmp_path) == expected


def test_the_coordinator_killed_at_random_moments(campaign, expected, tmp_path):
    rng = random.Random(0)
    for count in [*sorted(rng.sample(range(1, 50), 3)), 66]:  # the last, while it writes tables
        with running(campaign, tmp_path, "--workers", rng.choice([0, 2])) as process:
            wait_for_records(tmp_path, count, process)
            time.sleep(0.2 * rng.random())
            with suppress(psutil.NoSuchProcess):
                workers = process.children()
                process.kill()
                wait_until(lambda workers=workers: all(map(is_gone, workers)), 60)
    run_campaign(campaign, tmp_path, workers=0)
    assert campaign_status(tmp_path).computed == 0
    assert predictions(tmp_path) == expected


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_run_and_its_workers(campaign, expected, tmp_path, number):
    with running(campaign, tmp_path, "--workers", 1) as process:
        wait_for_records(tmp_path, 1, process)
        workers = process.children()
        process.send_signal(number)
        assert complaints(process) == ["Stopped. Run the same command to resume."]
    assert process.returncode == 130
    assert workers and all(map(is_gone, workers))
    assert campaign_status(tmp_path).state == "stopped"
    assert predictions(run_campaign(campaign, tmp_path, workers=0).folder) == expected


@pytest.fixture
def outside(tmp_path):
    """Starts `dask worker`s for a `dask scheduler`, and gives its scheduler file."""
    file = tmp_path / "scheduler.json"
    flags = ["--host", "127.0.0.1", "--scheduler-file", file]
    flags += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    dask, quiet = [sys.executable, "-m", "dask"], {"stderr": subprocess.DEVNULL, "cwd": tmp_path}

    @contextmanager
    def with_worker(**environment):
        worker = [*dask, "worker", *flags, "--no-nanny", "--nthreads", 2]
        with started(*worker, env=os.environ | environment, **quiet):
            yield file

    with started(*dask, "scheduler", *flags, "--port", 0, **quiet) as scheduler:
        with_worker.scheduler = scheduler
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        yield with_worker


def test_an_outside_scheduler(campaign, expected, tmp_path, outside):
    with outside(OMP_NUM_THREADS="2", OPENBLAS_NUM_THREADS="2") as file:
        address = json.loads(file.read_text())["address"]
        result = run_campaign(campaign, tmp_path / "out", scheduler=address)
    assert predictions(result.folder) == expected


def test_a_scheduler_that_dies_stops_the_run_with_a_message(campaign, tmp_path, outside):
    with outside() as file, running(campaign, tmp_path / "out", "--scheduler", file) as process:
        wait_for_records(tmp_path / "out", 1, process)
        outside.scheduler.kill()
        (message,) = complaints(process)
    assert "connection to the scheduler was lost" in message
    assert process.returncode == 2


def test_a_version_mismatch_is_told_before_any_work(campaign, tmp_path, outside):
    from distributed import Client

    (tmp_path / "site" / "deap-0.1.dist-info").mkdir(parents=True)
    (tmp_path / "site" / "deap-0.1.dist-info" / "METADATA").write_text("Name: deap\nVersion: 0.1\n")
    with outside(PYTHONPATH=str(tmp_path / "site")) as file:
        with Client(scheduler_file=str(file), set_as_default=False) as client:
            client.wait_for_workers(1, timeout=120)
        with pytest.raises(InputError, match=r"deap 0\.1 there"):
            run_campaign(campaign, tmp_path / "out", scheduler=str(file))
    assert not records(tmp_path / "out")


def test_a_disk_that_really_fills(campaign, expected, tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", tmp_path]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("a small file system cannot be mounted")
    try:
        (tmp_path / "ballast").write_bytes(bytes(950_000))
        with pytest.raises(InputError, match="No space left"):
            run_campaign(campaign, tmp_path / "out", workers=1)
        (tmp_path / "ballast").unlink()
        run_campaign(campaign, tmp_path / "out", workers=0)
        assert campaign_status(tmp_path / "out").reused > 0
        assert predictions(tmp_path / "out") == expected
    finally:
        subprocess.run(["umount", tmp_path], check=True)


@pytest.fixture
def slurm(tmp_path_factory, monkeypatch):
    """Gives the ids of the jobs in the queue of a one-node SLURM."""
    if not shutil.which("sbatch"):
        pytest.skip("SLURM is not installed")
    folder = tmp_path_factory.mktemp("slurm")
    monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
    subprocess.run([SLURM, "start", folder], check=True)
    listing = ["squeue", "--noheader", "--format", "%i", "--states", "pending,running"]
    yield lambda: subprocess.check_output(listing, text=True).split()
    subprocess.run([SLURM, "stop", folder], check=True)


def test_slurm_with_a_cancelled_job_and_a_stopped_coordinator(campaign, expected, tmp_path, slurm):
    flags = ["--cluster", "slurm", "--interface", "lo"]
    with running(campaign, tmp_path, *flags, "--workers", 3) as process:  # one job must wait
        wait_until(lambda: len(slurm()) == 3)
        process.terminate()
        assert process.wait() == 130
    assert not slurm()
    with running(campaign, tmp_path, *flags, "--workers", 1) as process:
        wait_for_records(tmp_path, records(tmp_path) + 1, process)
        subprocess.run(["scancel", *slurm()], check=True)  # the only one, so it must be replaced
        assert records(tmp_path) < 66
        assert (complaints(process), process.returncode) == ([], 0)
    assert not slurm()
    assert predictions(tmp_path) == expected
