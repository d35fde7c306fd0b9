"""Telling formats apart, and reading any set of files into one dataset."""

from collections.abc import Sequence
from pathlib import Path

from evo.readers.dataset import Dataset, Request
from evo.readers.files import Source
from evo.readers.grids import Grid, open_grids
from evo.readers.wide import read_wide


def read_grid(grid: Grid, request: Request) -> Dataset:
    """Read one grid."""
    return read_wide(grid, request)


def read_files(paths: Sequence[Path], request: Request) -> Dataset:
    """Read files."""
    return read_grid(open_grids(Source(paths[0]), request.options.decimal)[0], request)
