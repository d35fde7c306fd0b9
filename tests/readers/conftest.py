import csv
import io

import numpy as np
import pytest


@pytest.fixture
def save(tmp_path):
    """Write text, bytes or rows to a new file."""

    def save(content, name="table.csv", delimiter=","):
        if isinstance(content, list):
            text = io.StringIO()
            csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(content)
            content = text.getvalue()
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def tidy():
    """The rows of a simulated table of 24 samples; keywords add or replace columns."""

    def tidy(samples=24, **columns):
        values = np.random.default_rng(0).lognormal(5, 1, (3, samples)).round(2).tolist()
        table = {
            "sample": [f"s{row}" for row in range(samples)],
            "label": (["control", "case"] * samples)[:samples],
            **dict(zip("abc", values, strict=True)),
        } | columns
        table = {name: cells for name, cells in table.items() if cells is not None}
        return [list(table), *map(list, zip(*table.values(), strict=True))]

    return tidy
