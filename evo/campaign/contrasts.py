"""Fitting a ready-made campaign's contrasts to the classes that a table has."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evo.campaign.spec import QuestionSpec
from evo.core.errors import InputError, listing
from evo.readers.labels import class_key, likely_controls

Sides = tuple[tuple[str, ...], ...]  # the classes pooled into each side, controls first


def adapt_contrasts(
    written: Sequence[QuestionSpec], classes: Sequence[str], controls: Sequence[str] = ()
) -> list[QuestionSpec]:
    """The written contrasts without the classes that the table lacks.

    A table that names its classes otherwise, or whose `controls` are given, gets contrasts of
    the same shape from its own classes.
    """
    present = set(map(class_key, classes))
    named = {class_key(name) for each in written for side in sides_of(each) for name in side}
    kept: dict[Sides, QuestionSpec] = {}
    for each in written if present <= named and not controls else ():
        sides = tuple(tuple(n for n in side if class_key(n) in present) for side in sides_of(each))
        if all(sides) and sides not in kept:
            kept[sides] = each if sides == sides_of(each) else _asking(each, sides)
    if kept:
        return list(kept.values())
    if len(classes) <= 2:
        return [_asking(written[0], (tuple(controls), ()))]
    together = any(each.classes for each in written)
    return [_asking(written[0], sides) for sides in _derived(classes, controls, together)]


def _derived(classes: Sequence[str], controls: Sequence[str], together: bool) -> Iterator[Sides]:
    baseline = tuple(controls or likely_controls(classes))
    others = tuple(name for name in classes if class_key(name) not in map(class_key, baseline))
    if not baseline or not others:
        raise InputError(
            f"the classes are {listing(classes, 8)}. Name the controls with --negative, and the "
            "other classes are compared with them; add --positive for one contrast only."
        )
    yield baseline, others
    if len(others) > 1:
        yield from ((baseline, (name,)) for name in others)
        if together:
            yield baseline, *((name,) for name in others)
        elif len(others) == 2:
            yield others[:1], others[1:]


def sides_of(question: QuestionSpec) -> Sides:
    """The classes that a question names."""
    return question.classes or (question.settings.negative, question.settings.positive)


def _asking(question: QuestionSpec, sides: Sides) -> QuestionSpec:
    negative, positive = sides if len(sides) == 2 else ((), ())
    settings = question.settings.model_copy(update={"negative": negative, "positive": positive})
    classes = sides if len(sides) > 2 else ()
    return replace(question, contrast=None, classes=classes, settings=settings)
