"""From a panel to the bench and back: export, quantify and calibrate."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evo.assay.folder import write_files
from evo.core.cohort import Cohort
from evo.core.errors import InputError, listing
from evo.core.read_options import ReadOptions
from evo.models.model import Model

if TYPE_CHECKING:  # each job loads only its own part: quantify needs no compiler and no evaluator
    from evo.api.inputs import Data, Place
    from evo.assay.calibration import Calibration
    from evo.assay.handoff import Handoff
    from evo.assay.quantities import Quantities

_CALIBRATION = ("min_sensitivity", "min_specificity", "prevalence", "folds", "repeats", "seed")


def export(
    model: "Model | Place", out: "Place | None" = None, *, overwrite: bool = False, **options: Any
) -> "Handoff":
    """Make the hand-off folder for a panel.

    Parameters
    ----------
    model : Model or path
        A result folder, or a model file. One that lies in a result folder, as the members of the
        front do, brings its ranges, substitutes and held-out figures along.
    out : path, optional
        Without it, nothing is written.
    overwrite : bool
        Whether to replace files in `out` that differ.
    **options
        ``targets``, ``background``, ``dyes``, ``plate``, ``replicates``, ``samples`` and
        ``prevalence``, as the command's flags.

    Returns
    -------
    Handoff
    """
    from evo.assay.handoff import FILES, make_handoff
    from evo.assay.layout import plate_maps
    from evo.assay.options import ExportOptions
    from evo.assay.source import load_source

    source = load_source(model)
    given = {name: value for name, value in options.items() if value is not None}
    handoff = make_handoff(source, ExportOptions.checked(given))
    if out is not None:
        from evo.report.bench_pages import handoff_page

        tables = handoff.tables
        plates = plate_maps(tables["layout"]) if "layout" in tables else ()
        parts = (source.figures, tables, plates, handoff.files, handoff.notes)
        page = {"handoff.html": handoff_page(source.model.classes, *parts)}
        write_files(Path(out).expanduser(), {**page, **handoff.files}, overwrite, FILES)
    return handoff


def quantify(
    plates: "Place | Sequence[Place]",
    out: "Place | None" = None,
    *,
    reference: str | Sequence[str] = (),
    overwrite: bool = False,
) -> "Quantities":
    """Turn plate exports into copies, Cq and ΔCq, and check curves, replicates and blanks.

    Parameters
    ----------
    plates : path or sequence of paths
        QuantStudio or Bio-Rad exports, RDML or RDES files, tables of wells, or folders of them.
    out : path, optional
        Without it, nothing is written.
    reference : str or sequence of str
        Targets to work out ΔCq against.
    overwrite : bool
        Whether to replace files in `out` that differ.

    Returns
    -------
    Quantities
    """
    from evo.assay.quantities import FILES, quantify_wells
    from evo.readers.files import find_files
    from evo.readers.plates import read_wells

    files = find_files([plates] if isinstance(plates, str | os.PathLike) else plates)
    uses, wells = Counter(file.name for file in files), []
    for file in files:
        # Files of one name in different folders are different plates, with curves of their own.
        name = file.name if uses[file.name] == 1 else str(file)
        wells += [
            replace(well, plate=name + well.plate.partition(file.name)[2])
            for well in read_wells(file)
        ]
    found = quantify_wells(wells, ReadOptions.checked({"reference": reference}).reference)
    if out is not None:
        from evo.report.bench_pages import plates_page

        page = plates_page(found.curves, found.replicates, found.wells, found.notes)
        write_files(
            Path(out).expanduser(), {**found.files(), "plates.html": page}, overwrite, FILES
        )
    return found


def calibrate(
    model: "Model | Place",
    data: "Data",
    out: "Place | None" = None,
    *,
    assays: Mapping[str, str] | None = None,
    overwrite: bool = False,
    **options: Any,
) -> "Calibration":
    """Carry a model over to its assays, with a small labelled set of their results.

    Parameters
    ----------
    model : Model or path
        Best given as a result folder or a file in one, whose ranges give better offsets.
    data : path, sequence of paths, DataFrame or Cohort
        Cq values or copies of people who had no part in the search.
    out : path, optional
        The model file to write. Its cross-validated figures go beside it, in NAME.metrics.csv.
    assays : mapping of str to str, optional
        The assay of each marker, where their names differ.
    overwrite : bool
        Whether to replace files that differ.
    **options
        How to read the data, as for `read_cohort`; and ``min_sensitivity``, ``min_specificity``,
        ``prevalence``, ``folds``, ``repeats`` and ``seed``.

    Returns
    -------
    Calibration
    """
    from evo.assay.calibration import calibrate_cohort, check_portable, read_assay_results
    from evo.assay.source import load_source

    source = load_source(model)
    check_portable(source)
    given = {name: value for name, value in options.items() if value is not None}
    settings = {name: given.pop(name) for name in _CALIBRATION if name in given}
    if not isinstance(data, Cohort):
        data = read_assay_results(data, source.model, assays or {}, ReadOptions.checked(given))
    elif given:
        raise InputError(f"{listing(given)} cannot change a cohort. Give that to read_cohort.")
    calibration = calibrate_cohort(source, data, assays or {}, settings)
    if out is not None:
        _save(calibration, Path(out).expanduser(), overwrite)
    return calibration


def _save(calibration: "Calibration", path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give --out a file, such as qpcr-model.json.")
    basis = "apparent" if calibration.apparent else "cross-validated"
    files = {
        path.name: calibration.model.model_dump_json(indent=1) + "\n",
        f"{path.stem}.metrics.csv": calibration.metrics.assign(basis=basis),
    }
    write_files(path.parent, files, overwrite)  # type: ignore[arg-type]
