"""Worker processes on this host, replaced when they die and never outliving their parent.

Dask's own nanny would re-import the user's script, forbid child processes, and change the parent's
environment.
"""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any

from evo.core.children import ONE_THREAD

CANNOT_START = 3  # a worker's exit status


class WorkerProcesses:
    """Up to `most` workers. `orders` are the arguments of `evo.execution.worker.serve`."""

    def __init__(self, most: int, orders: dict[str, Any]) -> None:
        self.most = most
        self.false_starts = 0
        self._orders = orders
        self._started = 0
        self._processes: list[subprocess.Popen[bytes]] = []

    def __len__(self) -> int:
        return len(self._processes)

    def reap(self) -> list[int]:
        """Clear away the workers that have ended, and return their exit statuses."""
        ended = [process for process in self._processes if process.poll() is not None]
        for process in ended:
            self._processes.remove(process)
            _kill(process)
            self.false_starts += process.returncode in (1, CANNOT_START)
        return [process.returncode for process in ended]

    def grow_to(self, count: int) -> None:
        """Start workers until there are `count`."""
        while len(self) < min(count, self.most):
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "evo.execution.worker"],
                stdin=subprocess.PIPE,  # carries the keys, and closes when we die
                env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
                bufsize=0,
                process_group=0 if os.name == "posix" else None,  # Ctrl-C is for us to handle
            )
            self._processes.append(process)
            self._started += 1
            orders = self._orders | {"name": f"{self._orders['name']}/{self._started}"}
            assert process.stdin
            with suppress(BrokenPipeError):
                process.stdin.write(json.dumps(orders).encode() + b"\n")

    def close(self) -> None:
        """End the workers at once. They hold nothing that is worth waiting for."""
        while self._processes:
            _kill(self._processes.pop())


def kill_group(leader: int) -> None:
    """Kill a worker along with any processes that its tasks started."""
    with suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(leader, signal.SIGKILL)
        else:
            os.kill(leader, signal.SIGTERM)


def _kill(process: subprocess.Popen[bytes]) -> None:
    kill_group(process.pid)
    process.communicate()
