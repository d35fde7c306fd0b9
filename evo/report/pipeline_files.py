"""The files that a result folder gains when `pipeline` ran."""

from pathlib import Path

from evo.core.files import write_atomic
from evo.core.sheets import write_csv
from evo.validation.outcome import Outcome
from evo.validation.result import Result

SCRIPT, TRAINING = "pipeline.py", "pipeline_training.csv"


def outcome_of(result: Result, method: str = "pipeline") -> Outcome | None:
    """The method's first arm, whose name may also hold its space: "pipeline [light]"."""
    return next((each for each in result.outcomes.values() if each.arm.method.name == method), None)


def pipeline_files(result: Result) -> list[str]:
    """Their names; none if it did not run."""
    return [SCRIPT, TRAINING] if outcome_of(result) else []


def write_pipeline_files(result: Result, folder: Path) -> None:
    """Write the exported script, and the table that it fits on."""
    if outcome := outcome_of(result):
        from evo.methods.pipeline.script import pipeline_script, training_table

        write_atomic(folder / SCRIPT, pipeline_script(outcome.fit.model))
        write_csv(folder / TRAINING, training_table(outcome.arm.cohort))
