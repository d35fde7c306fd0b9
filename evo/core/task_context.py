"""What a long search may ask of the task that it runs in: checkpoints, and more workers.

Outside a task both do the plain thing, so a search needs no second code path.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


class Host(Protocol):
    """The executor, as the running task sees it."""

    def load(self, name: str) -> Any:
        """The state last saved under `name`, or None."""

    def save(self, name: str, make_state: Callable[[], object]) -> None:
        """Keep the state, if the last one is old enough."""

    def map(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> list[Result]:
        """The results, in order."""


_HOST: ContextVar[Host | None] = ContextVar("host", default=None)


@contextmanager
def hosted_by(host: Host | None) -> Iterator[None]:
    """Let `host` answer for the code inside."""
    token = _HOST.set(host)
    try:
        yield
    finally:
        _HOST.reset(token)


@dataclass(frozen=True)
class Checkpoint:
    """One search's saved state. It is stored as JSON, so tuples come back as lists."""

    name: str
    host: Host | None

    def load(self) -> Any:
        """The state that an interrupted run of this task saved last, or None."""
        return self.host.load(self.name) if self.host else None

    def save(self, make_state: Callable[[], object]) -> None:
        """Offer the state. `make_state` is called only when a save is due, so offer often."""
        if self.host:
            self.host.save(self.name, make_state)


def checkpoint(name: str) -> Checkpoint:
    """The checkpoint of a search. Each search within one task needs a name of its own."""
    return Checkpoint(name, _HOST.get())


def parallel_map(
    function: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
) -> list[Result]:
    """`function(shared, item)` for each item, in order, with the help of any idle workers.

    `function` must be pure and importable, for an item may be computed elsewhere, or twice.
    `shared` travels once as long as the same object is passed, so it must not change.
    """
    host = _HOST.get()
    with hosted_by(None):
        if host:
            return host.map(function, shared, list(items))
        return [function(shared, item) for item in items]
