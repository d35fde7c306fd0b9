"""The flags that say where tasks run."""

from argparse import ArgumentParser, Namespace
from typing import Any

_FLAGS: dict[str, dict[str, Any]] = {
    "workers": {
        "type": int,
        "metavar": "N",
        "help": "worker processes on this machine, or the most to ask a cluster for; 0 for none",
    },
    "scheduler": {"metavar": "ADDRESS", "help": "a running Dask scheduler, or its scheduler file"},
    "cluster": {"choices": ["slurm", "pbs", "sge", "lsf"], "help": "submit workers as batch jobs"},
    "queue": {"metavar": "NAME", "help": "the jobs' queue or partition"},
    "account": {"metavar": "NAME", "help": "the account or project to charge"},
    "walltime": {"metavar": "HH:MM:SS", "help": "each job's time limit (default 01:00:00)"},
    "worker_memory": {"metavar": "SIZE", "help": "memory to ask for per worker (default 4GB)"},
    "interface": {"metavar": "NAME", "help": "the network that jobs connect over, such as ib0"},
}


def add_run_options(parser: ArgumentParser) -> None:
    """Add the flags to a command."""
    group = parser.add_argument_group("where to run (never changes a result)")
    for name, flag in _FLAGS.items():
        group.add_argument(f"--{name.replace('_', '-')}", **flag)


def run_options(args: Namespace) -> dict[str, Any]:
    """The settings that were given."""
    return {name: getattr(args, name) for name in _FLAGS if getattr(args, name) is not None}
