"""`evopanel status`."""

import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

HELP = "say how far the run in a folder has come, also while it goes on"

_STATES = {
    "running": "Running",
    "reporting": "Writing the report",
    "finished": "Finished",
    "failed": "Finished with failures",
    "stopped": "Stopped",
}


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("folder", metavar="DIR", help="the --out of run, search or compare")
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")


def run(args: Namespace) -> int:
    """Print the status. The exit status is 1 if tasks have failed."""
    from evo.execution.progress import duration, progress_line, read_status

    status = read_status(Path(args.folder).expanduser())
    if args.json:
        print(status.model_dump_json(indent=1))
        return 1 if status.failed else 0
    started = time.strftime("%Y-%m-%d %H:%M", time.localtime(status.started))
    print(f"{_STATES[status.state]}: {progress_line(status)}.")
    print(f"Started {started} on {status.host} as process {status.pid}.")
    print(
        f"Computed {status.computed:,} tasks in {duration(status.updated - status.started)} "
        f"({duration(status.cpu_seconds)} of CPU), and found {status.reused:,} done."
    )
    example = {failure.cause: failure.label for failure in reversed(status.failures)}
    for cause, count in Counter(failure.cause for failure in status.failures).most_common(5):
        others = f" and {count - 1} more" if count > 1 else ""
        print(f"Failed: {example[cause]}{others}: {cause}")
    if status.state in ("stopped", "failed"):
        print("Run the same command again to resume.")
    return 1 if status.failed else 0
