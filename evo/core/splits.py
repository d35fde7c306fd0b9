"""Folds that keep each subject on one side and balance classes and studies."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from evo.core.types import Ints


class Split(NamedTuple):
    """The rows that a model learns from, and the rows held out from it."""

    train: Ints
    test: Ints


def subjects_per_class(labels: Ints, groups: Ints) -> Ints:
    """How many subjects have a sample of each class."""
    classes = labels.max() + 1
    return np.bincount(np.unique(groups * classes + labels) % classes)


def one_per_subject(labels: Ints, groups: Ints) -> Ints:
    """The row of each subject's first sample of each class."""
    return np.sort(np.unique(groups * (labels.max() + 1) + labels, return_index=True)[1])


def stratified_splits(
    labels: Ints, groups: Ints, strata: Ints, folds: int, rng: Generator
) -> list[Split]:
    """Deal shuffled subjects to the folds, like cards sorted by class and study.

    With two classes, every fold holds both if each class has at least `folds` subjects.
    """
    _, first, subject = np.unique(groups, return_index=True, return_inverse=True)
    has_class = np.zeros((len(first), labels.max() + 1), dtype=bool)
    has_class[subject, labels] = True
    # Gray-code order puts subjects with both classes between those with one, so that each class is
    # dealt in one unbroken run.
    pattern = np.logical_xor.accumulate(has_class, axis=1).T[::-1]
    order = np.lexsort([rng.permutation(len(first)), strata[first], *pattern])
    fold_of_subject = np.empty(len(first), dtype=np.int64)
    fold_of_subject[order] = np.arange(len(first)) % folds
    fold = fold_of_subject[subject]
    return [Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(folds)]


def inner_splits(
    labels: Ints, groups: Ints, strata: Ints, folds: int, rng: Generator
) -> list[Split]:
    """Splits of a training cohort, fewer if a class is small; none if it has a single subject."""
    folds = min(folds, int(subjects_per_class(labels, groups).min()))
    if folds < 2:
        return []
    splits = stratified_splits(labels, groups, strata, folds, rng)
    return [split for split in splits if len(np.unique(labels[split.train])) > labels.max()]
