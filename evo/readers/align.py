"""Making new samples fit for a model, or refusing them."""

from dataclasses import replace
from typing import Any

import numpy as np

from evo.core.cohort import Cohort
from evo.core.errors import InputError, listing
from evo.core.read_options import ReadOptions
from evo.core.types import Floats
from evo.models.model import Model
from evo.readers.cohort import Data, build_cohort, read_dataset
from evo.readers.kinds import TOTALS, constant_sum, row_sums
from evo.readers.labels import class_key
from evo.readers.names import is_taxon, match_markers, short_names

PROFILES = ("metaphlan", "bracken", "kraken2", "biom")  # these list only what they found
_SHARES = ("relative_abundance", "counts")
_FOLD_OFF = 30  # percent against fraction is 100; a panel's markers hardly all move this far


def read_for_model(data: Data, model: Model, *, labelled: bool = False, **options: Any) -> Cohort:
    """Read new samples, down to one, for `model.predict`.

    Parameters
    ----------
    data : path, sequence of paths, or DataFrame
    model : Model
    labelled : bool
        Whether to read labels too, in the order of the model's classes.
    **options
        The fields of `ReadOptions`. The model supplies the kind and the reference markers.

    Returns
    -------
    Cohort
    """
    settings = ReadOptions.checked(options).model_copy(update={"reference": ()})
    needed = [*model.markers, *model.measurement.reference]
    known = [*needed, *short_names(needed).values()]
    dataset, sources = read_dataset(data, settings, labelled, known)
    if settings.kind is None and dataset.kind is None:
        settings = settings.model_copy(update={"kind": model.measurement.kind})
    if labelled and len(model.classes) == 2 and not (settings.positive or settings.negative):
        negative, positive = (tuple(name.split(" + ")) for name in model.classes)
        present = {class_key(cell) for cells in dataset.columns.values() for cell in set(cells)}
        sides = [tuple(n for n in side if class_key(n) in present) for side in (negative, positive)]
        if all(sides):
            settings = settings.model_copy(update={"negative": sides[0], "positive": sides[1]})
    cohort = build_cohort(dataset, sources, settings, labelled)
    if not labelled:
        cohort = replace(cohort, notes=tuple(n for n in cohort.notes if "--subject" not in n))
    try:
        return align(cohort, model)
    except InputError as error:
        raise InputError(f"{dataset.name}: {error}") from None


def align(cohort: Cohort, model: Model) -> Cohort:
    """The cohort with the model's marker names, scale and classes.

    Raises
    ------
    InputError
        If a marker is absent and cannot be taken as zero, or the scale cannot be matched for sure.
    """
    cohort = _on_scale(_renamed(cohort, model), model)
    cohort = _with_absent(cohort, model)
    cohort = _with_classes(replace(cohort, measurement=model.measurement), model)
    return replace(cohort, notes=(*cohort.notes, *_check_levels(cohort, model)))


def _needed(model: Model) -> list[str]:
    return list(dict.fromkeys([*model.markers, *model.measurement.reference]))


def _noting(cohort: Cohort, note: str, **changes: Any) -> Cohort:
    return replace(cohort, notes=(*cohort.notes, note), **changes)


def _renamed(cohort: Cohort, model: Model) -> Cohort:
    """Give markers the model's spelling, where only case, separators or lineage differ."""
    needed = set(_needed(model))
    names: dict[str, str] = {}
    for name, found in match_markers(_needed(model), cohort.markers).items():
        found = [each for each in found if each == name or each not in needed]
        if len(found) > 1 and len(needed) <= 64:
            raise InputError(
                f'the model\'s "{name}" may be {listing(found)}. Rename the right one.'
            )
        if len(found) == 1 and found[0] != name:
            names.setdefault(found[0], name)
    if not names:
        return cohort
    old, new = next(iter(names.items()))
    note = f'{len(names)} markers were matched despite spelling, as "{old}" to "{new}".'
    return _noting(cohort, note, markers=tuple(names.get(name, name) for name in cohort.markers))


def _is_profile(cohort: Cohort) -> bool:
    return all(part in PROFILES for part in cohort.format.split("+"))


def _whole_numbers(values: Floats) -> bool:
    return bool((values == np.floor(values)).all(where=np.isfinite(values)))


def _on_scale(cohort: Cohort, model: Model) -> Cohort:
    trained = model.measurement
    if trained.kind in _SHARES and cohort.kind in (*_SHARES, "unknown"):
        return cohort if trained.reference else _as_shares(cohort, model)
    if "unknown" not in (cohort.kind, trained.kind) and cohort.kind != trained.kind:
        raise InputError(
            f"the values are {cohort.kind}, but the model was trained on {trained.kind}. Measure "
            "the samples as in training, or carry the model over with `evopanel calibrate`."
        )
    return cohort


def _as_shares(cohort: Cohort, model: Model) -> Cohort:
    """Shares convert between scales only when the whole that they are shares of is known."""
    values, trained = cohort.values, model.measurement
    whole = cohort.measurement.total if _is_profile(cohort) else constant_sum(values)
    broad = _is_profile(cohort) or len(cohort.markers) >= min(
        model.table_markers, max(0.1 * model.table_markers, 3 * len(model.markers), 20)
    )
    counted = _whole_numbers(values) and not whole and row_sums(values).max() > 102
    if trained.kind == "counts":
        if not broad and not whole:
            raise InputError(
                f"the table has {len(cohort.markers)} markers, and training had "
                f"{model.table_markers}. Counts become shares of each sample's total, so give the "
                "whole table, not the panel alone."
            )
        return cohort
    if counted and (trained.total in (1, 100) or cohort.kind == "counts"):
        if not broad or trained.total is None:
            raise InputError(
                "the values are counts, but the model was trained on relative abundances. Give the "
                "whole table of counts, or shares on the training scale."
            )
        depth = row_sums(values)[:, None]
        shares = trained.total * values / np.where(depth > 0, depth, np.nan)
        return _noting(cohort, "Counts were turned into shares, as in training.", values=shares)
    if trained.total is None:
        return cohort
    if whole is None and broad and cohort.measurement.total in TOTALS:
        whole = cohort.measurement.total  # a filtered table: its largest sample still shows it
    if whole and whole != trained.total:
        note = f"Shares of {whole:,.0f} were turned into shares of {trained.total:,.0f}."
        return _noting(cohort, note, values=values * (trained.total / whole))
    if not whole and row_sums(values).max() > 1.02 * trained.total:
        raise InputError(
            f"a sample sums to {row_sums(values).max():g}, but the model was trained on shares of "
            f"{trained.total:,.0f}. Put the values on that scale, or give whole profiles."
        )
    return cohort


def _with_absent(cohort: Cohort, model: Model) -> Cohort:
    """Add zeros for taxa that a complete profile does not list."""
    present = set(cohort.markers)
    absent = [name for name in _needed(model) if name not in present]
    if not absent:
        return cohort
    shown = listing(short_names(absent).values())
    if model.measurement.kind not in _SHARES or not _is_complete(cohort, model):
        raise InputError(
            f"the model needs {shown}, which the data lacks. Add the column; if it was looked for "
            "and not found, fill it with 0 or ND."
        )
    if len(absent) == len(_needed(model)) and not _named_alike(absent, cohort.markers):
        raise InputError(
            f"the data has none of the model's markers ({shown}), and names its own differently "
            f"({listing(cohort.markers, 2)}). Use the profiler, database and --rank of training."
        )
    values = np.hstack([cohort.values, np.zeros((len(cohort), len(absent)))])
    level = "Warning: none of the model's markers is listed" * (len(absent) == len(_needed(model)))
    note = f"{level or 'Not listed'}, so taken as zero: {shown}."
    return _noting(cohort, note, values=values, markers=(*cohort.markers, *absent))


def _is_complete(cohort: Cohort, model: Model) -> bool:
    """Whether the samples account for everything, so that what is not listed was not found."""
    if _is_profile(cohort):
        return True
    if model.measurement.kind == "counts":
        return False  # counts have no sum to show that no column was lost
    sums = row_sums(cohort.values) / (model.measurement.total or np.inf)
    sums = sums[sums > 0]
    return bool(sums.size) and bool(np.abs(sums - 1).max() < 1e-3)


def _named_alike(wanted: list[str], markers: tuple[str, ...]) -> bool:
    def style(name: str) -> tuple[object, ...]:
        return (is_taxon(name), " " in name, any(map(str.isdigit, name[-1:])))

    return bool({*map(style, wanted)} & {*map(style, markers)})


def _with_classes(cohort: Cohort, model: Model) -> Cohort:
    if not cohort.labels.size or cohort.classes == model.classes:
        return cohort
    known = {
        class_key(part): at
        for at, name in enumerate(model.classes)
        for part in [name, *name.split(" + ")]
    }
    codes = [known.get(class_key(name.split(" + ")[0]), -1) for name in cohort.classes]
    if len(codes) == len(model.classes) == 2 and codes != [1, 0] and -1 in codes:
        codes = [0, 1]  # other names, whose sides the reader or the user has settled
    if -1 in codes:
        raise InputError(
            f"the classes are {listing(cohort.classes)}, but the model's are "
            f"{listing(model.classes)}. Use the same names, or give --positive and --negative."
        )
    return replace(cohort, labels=np.array(codes)[cohort.labels], classes=model.classes)


def _check_levels(cohort: Cohort, model: Model) -> list[str]:
    """Refuse samples whose markers are all far from training, in the same direction."""
    levels = cohort.levels[:, cohort.columns(model.markers)]
    blank = np.isnan(levels).all(axis=1)
    names = listing(np.array(cohort.samples)[blank])
    return [f"Warning: no marker of the model has a value in {names}."] if blank.any() else []
