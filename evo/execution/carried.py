"""A user's search space travels with its tasks, because workers may not see the file."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from evo.core.errors import InputError
from evo.core.fit_options import FitOptions
from evo.execution.task import Task


class Carried(NamedTuple):
    """Options, with the content of the space file that they name."""

    options: FitOptions
    content: bytes


def carry_spaces(task: Task, contents: dict[str, bytes]) -> Task:
    """The task with its space file inside. `contents` remembers the files read so far."""

    def carry(argument: Any) -> Any:
        space = argument.space if isinstance(argument, FitOptions) else None
        if not space or not space.lower().endswith(".toml"):
            return argument
        try:
            content = Path(space).read_bytes()
        except OSError as error:
            raise InputError(f"{space}: {error.strerror}.") from None
        if contents.setdefault(space, content) != content:  # the task's key may be of either
            raise space_changed(space)
        return Carried(argument, content)

    return replace(task, arguments=tuple(map(carry, task.arguments)))


def space_changed(space: str) -> InputError:
    """The error for a space file that was edited after its tasks were planned."""
    return InputError(f"{space}: it changed during the run. Start the run again.")


@contextmanager
def unloaded(arguments: Sequence[Any]) -> Iterator[list[Any]]:
    """The arguments as a method expects them, naming a private copy of each carried file."""
    with ExitStack() as stack:

        def unload(carried: Carried) -> FitOptions:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="evopanel-"))
            copy = Path(folder, Path(str(carried.options.space)).name)
            copy.write_bytes(carried.content)
            return carried.options.model_copy(update={"space": str(copy)})

        yield [unload(each) if isinstance(each, Carried) else each for each in arguments]
