"""Task functions for the tests. Workers import them, so they cannot live in a test module."""

import os
import signal
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

from evo.core.errors import InputError
from evo.core.seeds import stream
from evo.core.simulate import simulate_cohort
from evo.core.task_context import checkpoint, parallel_map
from evo.execution.task import Task, task_key

COHORT = simulate_cohort(np.random.default_rng(0), samples=20, markers=6)


def task(function, *arguments):
    label = " ".join([function.__name__, *map(str, arguments)])
    return Task(task_key(label), label, function, COHORT, arguments)


def project(cohort, seed, pause=0.0):
    time.sleep(pause)
    return {"scores": cohort.values @ stream(seed).standard_normal(len(cohort.markers))}


def read_space(cohort, options):
    return {"path": options.space, "text": Path(options.space).read_text()}


def tally(path):
    """Count a call in a file, and return how many there have been."""
    with Path(path).open("a") as file:
        file.write("x")
    return Path(path).stat().st_size


def fail_at_first(cohort, path, times):
    if tally(path) <= times:
        raise ArithmeticError("planted")
    return {}


def refuse(cohort, path):
    tally(path)
    raise InputError("too few cases")


def crash(cohort):
    os.kill(os.getpid(), signal.SIGKILL)


def surroundings(cohort, number):
    threads = {pool["num_threads"] for pool in threadpool_info()}
    return {"threads": sorted(threads), "pid": os.getpid(), "cohort": id(cohort)}


def search(cohort, generations, path="", die_at=None, how="kill", pause=0.0):
    """Sum the squares below `generations`, stopping once at `die_at`. `path` counts the steps."""
    saved = checkpoint("search")
    state = saved.load() or {"generation": 0, "sum": 0}
    while (generation := state["generation"]) < generations:
        if generation == die_at and tally(f"{path}.deaths") == 1:
            if how == "kill":
                crash(cohort)
            raise KeyboardInterrupt
        if path:
            tally(path)
        time.sleep(pause)
        state = {"generation": generation + 1, "sum": state["sum"] + generation**2}
        saved.save(state.copy)
    return state


def square(shared, item):
    owner, pause, deadly = shared
    if deadly and os.getpid() != owner and tally(deadly) == 1:
        crash(None)
    time.sleep(pause)
    return item**2, os.getpid()


def shared_search(cohort, generations, pause, deadly=""):
    shared = (os.getpid(), pause, deadly)
    answers = [
        answer
        for generation in range(generations)
        for answer in parallel_map(square, shared, range(10 * generation, 10 * generation + 10))
    ]
    return {"squares": [a for a, _ in answers], "workers": len({pid for _, pid in answers})}
