"""Our options as dask-jobqueue jobs, for each batch system."""

import json
import math
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask
from dask.utils import parse_bytes
from dask_jobqueue.lsf import LSFJob
from dask_jobqueue.pbs import PBSJob
from dask_jobqueue.sge import SGEJob
from dask_jobqueue.slurm import SLURMJob

from evo.core.errors import InputError
from evo.core.run_options import RunOptions

JOB_CLASSES: dict[str, Any] = {"slurm": SLURMJob, "pbs": PBSJob, "sge": SGEJob, "lsf": LSFJob}
PUBLIC_SCRIPTS = ("sge", "lsf")  # other users can read these systems' job scripts
_LIFETIME_SHARE = 0.9  # of the wall time; the rest is for the last task to finish


def make_job(
    options: RunOptions,
    address: str,
    name: str,
    workers: int,
    keys: dict[str, str] | Path | None,
    logs: Path | None,
) -> Any:
    """A job that is ready to submit. `keys` go into its script, unless they are a file."""
    system = str(options.cluster)
    memory = workers * worker_bytes(options)
    lifetime = _LIFETIME_SHARE * walltime_seconds(options)
    settings = _system_settings(options, workers, memory)
    directives = dask.config.get(f"jobqueue.{system}.job-extra-directives", None) or []
    setup = dask.config.get(f"jobqueue.{system}.job-script-prologue", None) or []
    job = JOB_CLASSES[system](
        address,
        name=name,
        job_name="evopanel",
        cores=workers,
        processes=workers,
        memory=memory,
        queue=options.queue,
        interface="",
        python=f"{shlex.quote(sys.executable)} -P",  # import nothing from the job's folder
        worker_command="evo.execution.job",
        worker_extra_args=[
            f"--workers {workers} --lifetime {lifetime:.0f}",
            *([f"--interface {options.interface}"] if options.interface else []),
            _key_input(keys),
        ],
        job_extra_directives=[*settings.pop("directives"), *directives, *options.job_directives],
        job_script_prologue=[*_logging(logs, name), *setup, *options.job_setup],
        **settings,
    )
    job.job_file = lambda: _private_file(job.job_script())
    return job


def check_batch_system(options: RunOptions) -> None:
    """Refuse a batch system that is not on this host."""
    command = JOB_CLASSES[str(options.cluster)].submit_command
    if not shutil.which(command):
        raise InputError(
            f"--cluster {options.cluster} needs `{command}`, which is not on the PATH. "
            "Run this on the cluster's login node."
        )


def walltime_seconds(options: RunOptions) -> int:
    """The time limit of a job."""
    days, _, clock = options.walltime.rpartition("-")
    hours, minutes, seconds = map(int, clock.split(":"))
    return ((int(days or 0) * 24 + hours) * 60 + minutes) * 60 + seconds


def worker_bytes(options: RunOptions) -> int:
    """The memory of a worker. Batch systems count in powers of two, whatever they write."""
    return int(parse_bytes(options.worker_memory.upper().rstrip("IB") + "iB"))


def _system_settings(options: RunOptions, workers: int, memory: int) -> dict[str, Any]:
    minutes, seconds = divmod(walltime_seconds(options), 60)
    clock = f"{minutes // 60:02}:{minutes % 60:02}"
    settings: dict[str, Any] = {"walltime": f"{clock}:{seconds:02}", "directives": ["-o /dev/null"]}
    settings["project" if options.cluster in ("sge", "lsf") else "account"] = options.account
    if options.cluster == "pbs":
        settings["directives"] += ["-j oe"]
    if options.cluster == "lsf":
        settings["walltime"] = clock  # it takes no seconds
    if options.cluster == "sge":
        settings["directives"] += ["-S /bin/bash"] + [f"-pe smp {workers}"] * (workers > 1)
        if not dask.config.get("jobqueue.sge.resource-spec", None):
            settings["resource_spec"] = f"mem_free={math.ceil(memory / workers / 2**20)}M"
    return settings


def _key_input(keys: dict[str, str] | Path | None) -> str:
    if isinstance(keys, Path):
        return f"< {shlex.quote(str(keys))}"
    return f"<<'KEYS'\n{json.dumps(keys)}\nKEYS"


def _logging(logs: Path | None, name: str) -> list[str]:
    """Log to the result folder if the node sees it; as a directive, that would fail the job."""
    if logs is None:
        return []
    folder, file = shlex.quote(str(logs)), shlex.quote(str(logs / f"{name}.log"))
    return [f"if [ -w {folder} ]; then exec >>{file} 2>&1; fi"]


@contextmanager
def _private_file(script: str) -> Iterator[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".sh") as file:
        file.write(script)
        file.flush()
        yield file.name
