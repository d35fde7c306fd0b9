"""A real pipeline search, interrupted and then finished by two workers."""

import pytest

from evo.core.fit_options import FitOptions
from evo.core.run_options import RunOptions
from evo.core.seeds import stream
from evo.core.simulate import simulate_cohort
from evo.execution.run import run_tasks
from evo.execution.store import Store
from evo.execution.task import Task, task_key
from evo.methods.registry import find_method
from evo.validation.tasks import fit_final


class Interrupted(Store):
    def put_checkpoint(self, key, packed):
        super().put_checkpoint(key, packed)
        raise KeyboardInterrupt


@pytest.mark.system
def test_a_search_is_the_same_when_resumed_on_other_workers(tmp_path):
    arguments = (find_method("pipeline"), FitOptions(max_evaluations=120), 0)
    task = Task(task_key("search"), "search", fit_final, simulate_cohort(stream(0)), arguments)
    whole, resumed = Store(), Store(tmp_path)
    assert not run_tasks([task], whole, RunOptions(), total=1)
    with pytest.raises(KeyboardInterrupt):
        run_tasks([task], Interrupted(tmp_path), RunOptions(checkpoint_seconds=0.01), total=1)
    assert resumed.get_checkpoint(task.key)
    assert not run_tasks([task], resumed, RunOptions(workers=2), total=1)
    assert resumed.get(task.key)["recommended"] == whole.get(task.key)["recommended"]
