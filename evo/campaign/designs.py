"""Simulated tables in the shape of the five studies' cohorts. No row is a real person's.

`effect` scales everything that is planted, and 0 plants nothing.
"""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.random import Generator

from evo.core.types import Floats, Ints

Design = Literal["microbiome", "proteomic", "qpcr", "noise", "longitudinal"]
Columns = dict[str, Any]

# By species, for healthy, slight, moderate and severe: the percentage detected and the quartiles
# of log10 copies, rounded from the salivary study that docs/studies/qpcr-severity.md names.
_SALIVA = {
    "Pg": [(90, 3.1, 4.0, 4.7), (95, 4.4, 5.1, 5.5), (99, 5.2, 5.7, 6.0), (99, 5.4, 5.9, 6.2)],
    "Tf": [(49, 0.0, 1.9, 3.1), (88, 3.2, 4.0, 4.6), (98, 4.1, 4.6, 5.1), (99, 4.5, 4.9, 5.2)],
    "Td": [(70, 1.2, 2.8, 3.6), (82, 3.0, 3.9, 4.7), (96, 4.2, 4.7, 5.2), (98, 4.4, 4.9, 5.3)],
    "Pi": [(44, 0.0, 0.0, 4.0), (74, 1.4, 4.3, 5.1), (88, 4.5, 5.1, 5.5), (97, 4.6, 5.2, 5.7)],
    "Fn": [(100, 4.6, 5.0, 5.5), (100, 4.9, 5.3, 5.7), (100, 5.2, 5.5, 5.8), (100, 5.3, 5.6, 5.9)],
    "Cr": [(90, 3.1, 3.7, 4.3), (99, 4.0, 4.4, 4.9), (100, 4.4, 4.8, 5.1), (100, 4.6, 5.0, 5.2)],
    "Aa": [(8, 0.0, 0.0, 0.4), (16, 0.0, 0.0, 0.0), (14, 0.0, 0.0, 0.0), (25, 0.0, 0.0, 2.3)],
    "Pa": [(95, 3.5, 4.2, 4.6), (94, 3.8, 4.4, 5.0), (95, 4.3, 4.8, 5.2), (99, 4.5, 5.0, 5.5)],
    "Ec": [(97, 3.2, 3.9, 4.4), (99, 3.8, 4.2, 4.7), (99, 4.1, 4.6, 4.9), (100, 4.1, 4.5, 4.9)],
}
_SALIVA_CORRELATION = 0.4  # assumed, between any two species within a class
_QUARTILE = 0.6745


def simulate_table(
    design: Design, rng: Generator, people: int | None = None, effect: float = 1.0
) -> pd.DataFrame:
    """A table as a user would give it; by default, of as many people as the study had."""
    make, usual = _DESIGNS[design]
    table = pd.DataFrame(make(rng, people or usual, effect))
    table.insert(0, "sample", [f"simulated{row + 1}" for row in range(len(table))])
    return table


def _classes(people: int, sizes: dict[str, int]) -> tuple[Ints, Columns]:
    ends = np.cumsum(list(sizes.values())) / sum(sizes.values())
    codes = ends.searchsorted((np.arange(people) + 0.5) / people)
    return codes, {"label": np.array(list(sizes))[codes]}


def _named(stem: str, values: Floats) -> Columns:
    return {f"{stem}{number}": column for number, column in enumerate(values.T, 1)}


def _microbiome(rng: Generator, people: int, effect: float) -> Columns:
    """Biofilm: taxa 1 and 2 raised, 3 lowered and 4 present in cases. Saliva: 1 and 3 only."""
    codes, columns = _classes(people, {"healthy": 1, "peri-implantitis": 1})
    case, saliva = np.tile(codes, 2), np.repeat([False, True], people)
    taxa, planted = 120, effect * case
    logs = np.append(np.zeros(4), rng.normal(0, 1.5, taxa - 4)) + rng.normal(size=(len(case), taxa))
    logs[:, :3] += planted[:, None] * np.where(saliva[:, None], [1.8, 0, -1.5], [2.2, 1.8, -1.8])
    chance = np.tile(np.append([1, 1, 1, 0.15], rng.uniform(0.1, 1, taxa - 4)), (len(case), 1))
    chance[:, 3] += 0.65 * planted * ~saliva
    amounts = np.exp(logs) * (rng.random(logs.shape) < chance)
    return {
        "label": np.tile(columns["label"], 2),
        "subject": np.tile([f"person{number}" for number in range(people)], 2),
        "sample_type": np.where(saliva, "saliva", "biofilm"),
        **_named("taxon", 1e6 * amounts / amounts.sum(axis=1, keepdims=True)),
    }


def _proteomic(rng: Generator, people: int, effect: float) -> Columns:
    """Proteins 1 to 3 are raised and 4 is lowered, more so in generalized disease."""
    codes, columns = _classes(people, {"control": 16, "localized": 19, "generalized": 19})
    shift = effect * np.array([0, 1.5, 2.2])[codes]
    npx = rng.uniform(1, 9, 141) + rng.normal(size=(people, 141)) + rng.normal(0, 0.4, (people, 1))
    npx[:, :4] += shift[:, None] * [1, 1, 1, -1]
    columns["meta_kind"] = "npx"
    columns["meta_age"] = np.round(rng.normal(50 + 2 * shift, 9), 1)
    columns["meta_sex"] = rng.choice(["female", "male"], people)
    columns["meta_smoking"] = rng.choice(["no", "yes"], people, p=[0.7, 0.3])
    columns["meta_pocket_depth"] = np.round(rng.normal(2.5 + shift, 0.5), 1)
    return columns | _named("protein", npx)


def _qpcr(rng: Generator, people: int, effect: float) -> Columns:
    """Each class follows its own detection rates and quartiles, through a Gaussian copula."""
    from scipy.special import ndtr

    codes, columns = _classes(
        people, {"healthy": 144, "slight": 95, "moderate": 245, "severe": 208}
    )
    columns |= {"meta_kind": "copies", "meta_sex": rng.choice(["female", "male"], people)}
    shared = np.sqrt(_SALIVA_CORRELATION) * rng.normal(size=people)
    for species, figures in _SALIVA.items():
        table = np.array(figures)
        detected, low, median, high = (table[0] + effect * (table[codes] - table[0])).T
        z = shared + np.sqrt(1 - _SALIVA_CORRELATION) * rng.normal(size=people)
        logs = median + z * np.where(z < 0, median - low, high - median) / _QUARTILE
        logs = np.clip(logs, rng.uniform(1, 2.5, people), rng.uniform(6, 7.5, people))
        columns[species] = np.where(ndtr(-z) < detected / 100, 10**logs, 0.0)
    return columns


def _noise(rng: Generator, people: int, effect: float) -> Columns:
    """Parameters 1 to 5 swing widely in cases, about the same mean, and are flat when pooled.

    Whatever the class, 6 to 16 follow two shared factors and 17 to 20 split people in two.
    """
    codes, columns = _classes(people, {"late-onset": 43, "early-onset": 68})
    values = rng.normal(size=(people, 28))
    wide = codes[:, None] + rng.normal(0, 0.45, (people, 5))
    reach = (wide.argsort(axis=0).argsort(axis=0) + rng.random(wide.shape)) / people
    swings = np.sqrt(3) * reach * rng.choice([-1, 1], wide.shape)
    values[:, :5] += min(abs(effect), 1) * (swings - values[:, :5])
    values[:, 5:16] += 2 * rng.normal(size=(people, 2))[:, np.arange(11) % 2]
    values[:, 16:20] += 0.75 * rng.choice([-1, 1], (people, 1))
    return columns | {"meta_kind": "clinical"} | _named("parameter", 50 + 5 * values)


def _longitudinal(rng: Generator, people: int, effect: float) -> Columns:
    """Two surveys. The risk is the published score's, with a random intercept of SD 1."""
    who = np.repeat(np.arange(people), 2)
    points = {
        "sex": {"female": 0.0, "male": 0.97},
        "education": {"above bachelor": 0, "bachelor": 0.29, "vocational": 1.35, "school": 2.04},
        "smoking": {"never": 0.0, "past": 0.73, "still": 1.68},
        "diabetes": {"no": 0.0, "yes": 0.5},
        "alcohol": {"no": 0.0, "yes": 0.0},
    }
    columns: Columns = {"subject": [f"person{number}" for number in who]}
    columns["teeth"] = np.round(np.clip(rng.normal(22, 5, people)[who], 4, 32))
    columns["plaque"] = np.round(rng.uniform(10, 100, len(who)), 1)
    columns["weight"] = np.round(rng.normal(72, 11, people)[who] + rng.normal(0, 2, len(who)), 1)
    score = 0.03 * columns["plaque"] - 0.06 * columns["teeth"]
    for name, each in points.items():
        drawn = rng.integers(len(each), size=people)[who]
        columns[name] = np.array(list(each))[drawn]
        score += np.array(list(each.values()))[drawn]
    logits = -1.1 + effect * (score - score.mean()) + rng.normal(size=people)[who]
    label = np.where(rng.logistic(size=len(who)) < logits, "severe", "not severe")
    return columns | {"label": label, "meta_kind": "clinical"}


_DESIGNS: dict[Design, tuple[Callable[[Generator, int, float], Columns], int]] = {
    "microbiome": (_microbiome, 40),
    "proteomic": (_proteomic, 54),
    "qpcr": (_qpcr, 692),
    "noise": (_noise, 111),
    "longitudinal": (_longitudinal, 600),
}
