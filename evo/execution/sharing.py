"""One search on many workers.

The search offers its candidates and works through them itself, while idle workers take some away.
It waits only for candidates that a helper is computing, so it cannot deadlock, and it keeps its own
worker's thread, so nothing is oversubscribed.
"""

import math
import pickle
import time
import uuid
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import cloudpickle
from distributed import get_worker

from evo.execution.exchange import ask
from evo.execution.perform import TaskHost, cpu_clock, one_thread_for_good

_CHUNK_SECONDS = 0.02  # less work than this is not worth a message
_WARM_SECONDS = 1.0  # a search that is over sooner asks for no help
_ASK_SECONDS = 2.0  # between requests for help
_SHIFT_SECONDS = 30.0  # after which a helper makes way for any task that waits


@lru_cache(maxsize=8)
def shelved(run: str, name: str) -> Any:
    """Something from the scheduler, fetched once by each worker."""
    return pickle.loads(ask(get_worker(), run, "get", name=name))


class WorkerHost(TaskHost):
    """The host of a task on a Dask worker."""

    def __init__(self, run: str, key: str, fetch: Callable[[], bytes], every: float) -> None:
        self._ask = partial(ask, get_worker(), run)
        super().__init__(
            key, fetch, lambda packed: self._ask("save", key=key, packed=packed), every
        )
        self._items, self._seconds = 0, 0.0  # computed here so far
        self._helpers, self._asked_at = 0, -math.inf
        self._shared: tuple[Any, Any, str] = (None, None, "")

    def map(self, function: Callable[..., Any], shared: Any, items: Sequence[Any]) -> list[Any]:
        """The results, in order."""
        results: list[Any] = []
        while len(results) < len(items):
            rest = items[len(results) :]
            if size := self._chunk_size(len(rest), len(items)):
                chunks = [rest[start : start + size] for start in range(0, len(rest), size)]
                return results + self._share(function, shared, chunks)
            results += self._compute(function, shared, rest[:1])
        return results

    def close(self) -> None:
        """Take what the candidates shared off the scheduler."""
        if self._shared[2]:
            self._ask("drop", name=self._shared[2])

    def _chunk_size(self, left: int, whole: int) -> int:
        """How many items to send at a time; 0 if sharing does not pay, or no one can help."""
        if self._seconds < _WARM_SECONDS:
            return 0
        each = self._seconds / self._items
        size = math.ceil(_CHUNK_SECONDS / each)
        if whole >= 2 * size and time.monotonic() - self._asked_at > _ASK_SECONDS:
            wish = {"count": whole // size - 1, "seconds": whole * each}
            self._helpers = self._ask("wish", key=self.key, **wish)
            self._asked_at = time.monotonic()
        return size if self._helpers and left >= 2 * size else 0

    def _compute(self, function: Callable[..., Any], shared: Any, items: Sequence[Any]) -> Any:
        started = time.monotonic()
        results = [function(shared, item) for item in items]
        self._items += len(items)
        self._seconds += time.monotonic() - started
        return results

    def _share(self, function: Callable[..., Any], shared: Any, chunks: list[Any]) -> list[Any]:
        name, done = uuid.uuid4().hex, {}
        offer = {"owner": get_worker().address, "shared": self._shelve(function, shared)}
        self._ask("offer", name=name, chunks=list(map(cloudpickle.dumps, chunks)), **offer)
        mine, patience = 0, 0.0
        try:
            while mine is not None:
                done[mine] = self._compute(function, shared, chunks[mine])
                mine = self._ask("take_back", name=name)
            patience = 30 + 20 * len(chunks[0]) * self._seconds / self._items  # for a frozen helper
        finally:
            answers = self._ask("collect", name=name, patience=patience)
        for index, answer in answers:
            done[index], seconds = pickle.loads(answer)
            self.spent_elsewhere += seconds
        return [
            result
            for index, chunk in enumerate(chunks)
            for result in done.get(index) or self._compute(function, shared, chunk)
        ]

    def _shelve(self, function: Callable[..., Any], shared: Any) -> str:
        if function != self._shared[0] or shared is not self._shared[1]:
            self.close()
            self._shared = (function, shared, uuid.uuid4().hex)
            self._ask("put", name=self._shared[2], content=cloudpickle.dumps((function, shared)))
        return self._shared[2]


def help_searches(run: str) -> None:
    """Compute offered candidates for a while. This is the task that an idle worker is given."""
    worker, until = get_worker(), time.monotonic() + _SHIFT_SECONDS
    one_thread_for_good()
    while time.monotonic() < until:
        taken = ask(worker, run, "take", worker=worker.address, patience=3.0)
        if taken is None:
            return
        name, chunk, shelf, items = taken
        ask(worker, run, "answer", name=name, chunk=chunk, answer=_answer(run, shelf, items))


def _answer(run: str, shelf: str, items: bytes) -> bytes | None:
    started = cpu_clock()
    try:
        function, shared = shelved(run, shelf)
        results = [function(shared, item) for item in pickle.loads(items)]
        return bytes(cloudpickle.dumps((results, cpu_clock() - started)))
    except Exception:  # the owner computes the chunk again, and meets the error itself
        return None
