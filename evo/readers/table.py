"""A grid parsed in one pass into a matrix of numbers, with text kept only where it matters."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from math import nan

import numpy as np

from evo.core.errors import InputError
from evo.core.types import Floats
from evo.readers import limits
from evo.readers.cells import NO_CQ, as_cell, clean, number
from evo.readers.grids import FrameGrid, Grid, Row

_COMMON_GAPS = dict.fromkeys(["", "NA", "N/A", "#N/A", "NaN"], "nan")
_NOT_PLAIN = "_iI"  # float() accepts 1_000 and inf, which here are text


@dataclass
class Table:
    """Named columns. `text` holds some columns whole; `words` holds other cells that are text."""

    name: str
    header: list[str]
    numbers: Floats
    text: dict[int, list[str]]
    words: dict[int, dict[int, str]]
    places: list[str]  # where each row is in the file
    says_no_cq: bool = False

    def cells(self, column: int) -> list[str]:
        """A column as text."""
        if column in self.text:
            return self.text[column]
        words = self.words.get(column, {})
        values = self.numbers[:, column].tolist()
        return [words.get(row) or as_cell(value) for row, value in enumerate(values)]

    def transposed(self, names: int, keep: list[int]) -> "Table":
        """The columns `keep` as rows, under the header that column `names` holds."""
        numbers = np.full((len(keep), len(self.numbers) + 1), nan)
        for row, column in enumerate(keep):
            numbers[row, 1:] = self.numbers[:, column]
        words: dict[int, dict[int, str]] = defaultdict(dict)
        for row, column in enumerate(keep):
            for at, word in self.words.get(column, {}).items():
                words[at + 1][row] = word
        text = {0: [self.header[column] for column in keep]}
        places = [f"column {column + 1}" for column in keep]
        header = ["sample", *self.cells(names)]
        return Table(self.name, header, numbers, text, dict(words), places, self.says_no_cq)


def read_table(grid: Grid, keeps_text: Callable[[str], bool]) -> Table:
    """Parse a grid, keeping the text of its first column and of those that `keeps_text` names."""
    first = next((at for at, name in enumerate(grid.header) if name), 0)
    kept = [at for at, name in enumerate(grid.header) if at <= first or keeps_text(name)]
    table = Table(grid.name, grid.header, np.empty(0), {at: [] for at in kept}, {}, [])
    if isinstance(grid, FrameGrid):
        _fill_from_frame(table, grid)
    else:
        _fill_from_rows(table, grid)
    if not len(table.numbers):
        raise InputError(f"{grid.name}: there are no rows below the header. Check the file.")
    return table


def _value(table: Table, cell: str, row: int, column: int, decimal: str) -> float:
    """The number in a cell; text is noted in the table."""
    value = number(cell, decimal)
    if value is None:
        table.words.setdefault(column, {})[row] = clean(cell)
        return nan
    if value == -np.inf and clean(cell).casefold() in NO_CQ:
        table.says_no_cq = True
    return value


def _fill_from_rows(table: Table, grid: Grid) -> None:
    width, decimal = len(grid.header), grid.decimal
    awkward = set(table.text)  # columns that have needed a closer look, and may again
    numbers = np.empty((16, width))
    for row, (line, cells) in enumerate(grid.body()):
        if row == len(numbers):
            limits.check(grid.name, row * width, limits.CELLS, "cells")
            numbers.resize((row + row // 4, width), refcheck=False)
        table.places.append(f"row {line}")
        for column, text in table.text.items():
            text.append(clean(cells[column]))
        aside = {column: cells[column] for column in awkward}
        for column in aside:
            cells[column] = "0"
        if not _parse_plain(cells, decimal, numbers[row]):
            for column, cell in enumerate(cells):
                if not _parse_plain([cell], decimal, numbers[row, column : column + 1]):
                    aside[column] = cell
                    awkward.add(column)
        for column, cell in aside.items():
            numbers[row, column] = _value(table, cell, row, column, decimal)
    numbers.resize((len(table.places), width), refcheck=False)
    table.numbers = numbers


def _parse_plain(cells: Row, decimal: str, out: Floats) -> bool:
    """Parse a row at C speed, if it holds nothing but plain numbers and common gaps."""
    joined = "\0".join(cells)
    if any(letter in joined for letter in _NOT_PLAIN) or (decimal == "," and "." in joined):
        return False
    if decimal == ",":
        cells = joined.replace(",", ".").split("\0")
    try:
        out[:] = np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        try:
            out[:] = np.fromiter(map(float, map(_COMMON_GAPS.get, cells, cells)), np.float64)
        except ValueError:
            return False
    return not np.isinf(out).any()


def _fill_from_frame(table: Table, grid: FrameGrid) -> None:
    frame = grid.frame
    numeric = [dtype.kind in "iuf" for dtype in frame.dtypes]
    table.numbers = np.empty(frame.shape)
    table.numbers[:, numeric] = frame.iloc[:, numeric].to_numpy(np.float64, na_value=nan)
    table.places = [f"row {row + 1}" for row in range(len(frame))]
    infinite = np.isposinf(table.numbers).any(axis=0) & numeric
    for column, is_numeric in enumerate(numeric):
        if is_numeric and column not in table.text and not infinite[column]:
            continue
        values = frame.iloc[:, column].to_numpy(dtype=object, na_value=None)
        cells = [clean(as_cell(value)) for value in values]
        if column in table.text:
            table.text[column] = cells
        decimal = "." if is_numeric else grid.decimal
        parsed = [_value(table, cell, row, column, decimal) for row, cell in enumerate(cells)]
        table.numbers[:, column] = parsed
