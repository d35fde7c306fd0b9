"""Random streams that depend on a seed and a purpose, never on order or on the worker."""

import hashlib

from numpy.random import Generator, SeedSequence, default_rng


def stream(seed: int, *keys: str | int) -> Generator:
    """The generator for one purpose, such as `stream(seed, "panel", repeat, fold)`."""
    words = [int.from_bytes(hashlib.sha256(str(key).encode()).digest()[:8]) for key in keys]
    return default_rng(SeedSequence(seed, spawn_key=words))


def draw_seed(rng: Generator) -> int:
    """A seed for a library that takes no generator."""
    return int(rng.integers(2**31 - 1))
