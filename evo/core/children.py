"""The child processes that outlive a call, so that the CPU meter can count them while they run."""

RUNNING: set[int] = set()  # process ids; whoever starts one adds it, and removes it once reaped
