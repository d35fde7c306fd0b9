"""What a run keeps on the scheduler, so that workers need no shared file system.

That is the cohorts, the checkpoints, and the candidates that a search offers to idle workers. All
of it is opaque bytes, outlives any worker, and is dropped when the coordinator leaves.
"""

import asyncio
import inspect
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from distributed import Scheduler, SchedulerPlugin
from distributed.utils import sync

_WISH_SECONDS = 20.0  # how long a wish for helpers stands


@dataclass
class _Offer:
    """The chunks of one `parallel_map`. An answer of None leaves the chunk to its owner."""

    owner: str
    shared: str
    chunks: list[bytes]
    open: deque[int]
    taken: dict[int, str] = field(default_factory=dict)
    answers: dict[int, bytes | None] = field(default_factory=dict)


class Exchange(SchedulerPlugin):
    """Answers `on_<action>` for one run, through a scheduler handler of the run's name."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self._client = name, client
        self._shelf: dict[str, bytes] = {}
        self._checkpoints: dict[str, bytes] = {}
        self._fresh: set[str] = set()
        self._wishes: dict[str, tuple[int, float]] = {}
        self._offers: dict[str, _Offer] = {}
        self._helpers = 0

    async def start(self, scheduler: Scheduler) -> None:
        """Begin to answer."""
        self._scheduler = scheduler
        self._offered, self._answered = asyncio.Condition(), asyncio.Condition()
        scheduler.handlers[self.name] = self._handle

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        """Forget the run if its coordinator has gone."""
        if client == self._client:
            self.on_close()

    async def remove_worker(self, scheduler: Scheduler, worker: str, **_: Any) -> None:
        """Hand a dead helper's chunks back, and withdraw a dead owner's offers."""
        for name, offer in list(self._offers.items()):
            if offer.owner == worker:
                del self._offers[name]
            for chunk in [chunk for chunk, taker in offer.taken.items() if taker == worker]:
                await self.on_answer(name, chunk, None)

    async def _handle(self, action: str, arguments: dict[str, Any]) -> Any:
        result = getattr(self, f"on_{action}")(**arguments)
        return {"result": await result if inspect.isawaitable(result) else result}

    def on_close(self) -> None:
        """Forget the run."""
        self._scheduler.handlers.pop(self.name, None)
        self._scheduler.plugins.pop(self.name, None)

    def on_put(self, name: str, content: bytes) -> None:
        """Shelve a cohort, or what a search's candidates share."""
        self._shelf[name] = content

    def on_get(self, name: str) -> bytes:
        """What was shelved."""
        return self._shelf[name]

    def on_drop(self, name: str) -> None:
        """Take something off the shelf."""
        self._shelf.pop(name, None)

    def on_save(self, key: str, packed: bytes, fresh: bool = True) -> None:
        """Keep a checkpoint; a fresh one goes to the coordinator's store too."""
        self._checkpoints[key] = packed
        if fresh:
            self._fresh.add(key)

    def on_load(self, keys: list[str]) -> dict[str, bytes]:
        """The checkpoints of these tasks."""
        return {key: self._checkpoints[key] for key in keys if key in self._checkpoints}

    def on_poll(self, ended: list[str], helpers: int) -> dict[str, Any]:
        """Hear which tasks have ended, and tell the coordinator the news."""
        self._helpers = helpers
        for key in ended:
            self._checkpoints.pop(key, None)
            self._wishes.pop(key, None)
        fresh, self._fresh = self.on_load(list(self._fresh)), set()
        workers = self._scheduler.workers.values()
        now = time.monotonic()
        return {
            "checkpoints": fresh,
            "slots": sum(worker.nthreads for worker in self._scheduler.running),
            "busy": {str(worker.name): bool(worker.processing) for worker in workers},
            "wished": sum(count for count, until in self._wishes.values() if until > now),
        }

    def on_wish(self, key: str, count: int, seconds: float) -> int:
        """Note that a task could use helpers for a while. Returns how many there are."""
        self._wishes[key] = (count, time.monotonic() + seconds + _WISH_SECONDS)
        return self._helpers

    async def on_offer(self, name: str, owner: str, shared: str, chunks: list[bytes]) -> None:
        """Open all chunks but the first, which the owner starts on."""
        self._offers[name] = _Offer(owner, shared, list(chunks), deque(range(1, len(chunks))))
        async with self._offered:
            self._offered.notify(len(chunks) - 1)

    def on_take_back(self, name: str) -> int | None:
        """The owner's next chunk."""
        chunks = self._offers[name].open
        return chunks.popleft() if chunks else None

    async def on_take(self, worker: str, patience: float) -> tuple[str, int, str, bytes] | None:
        """A helper's next chunk, from the offer with the most left."""
        await _wait(self._offered, lambda: any(o.open for o in self._offers.values()), patience)
        name = max(self._offers, key=lambda name: len(self._offers[name].open), default="")
        if not name or not (offer := self._offers[name]).open:
            return None
        chunk = offer.open.popleft()
        offer.taken[chunk] = worker
        return name, chunk, offer.shared, offer.chunks[chunk]

    async def on_answer(self, name: str, chunk: int, answer: bytes | None) -> None:
        """Take a helper's results."""
        if offer := self._offers.get(name):
            offer.taken.pop(chunk, None)
            offer.answers[chunk] = answer
            async with self._answered:
                self._answered.notify_all()

    async def on_collect(self, name: str, patience: float) -> list[tuple[int, bytes]]:
        """End an offer, once the chunks that helpers are working on are in."""
        offer = self._offers[name]
        offer.open.clear()
        await _wait(self._answered, lambda: not offer.taken, patience)
        self._offers.pop(name, None)
        return [(chunk, answer) for chunk, answer in offer.answers.items() if answer is not None]


async def _wait(condition: asyncio.Condition, is_met: Any, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds), condition:
            await condition.wait_for(is_met)


def ask(node: Any, run: str, action: str, **arguments: Any) -> Any:
    """Call the run's exchange from a client, or from a task's thread on a worker."""
    handler = getattr(node.scheduler, run)
    return sync(node.loop, handler, action=action, arguments=arguments)["result"]
