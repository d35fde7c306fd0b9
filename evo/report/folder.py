"""The result folder: tables, models, the manifest and the report."""

import json
from pathlib import Path

from evo.core.errors import InputError
from evo.core.files import write_atomic
from evo.core.settings import Settings
from evo.core.sheets import write_csv
from evo.models.model import Model
from evo.report.manifest import FILES, MANIFEST, TABLES, make_manifest, read_manifest
from evo.report.pipeline_files import pipeline_files, write_pipeline_files
from evo.validation.result import Result
from evo.validation.tables import model_file

_ALWAYS = ("summary", "predictions", "front")  # the other tables are written if they have rows


def write_result(
    result: Result, folder: Path, settings: Settings | None = None, *, report: bool = True
) -> None:
    """Write every file, and remove those of an earlier result that this one has no match for."""
    tables = {name: getattr(result, name) for name in TABLES}
    sheets = {f"{name}.csv": each for name, each in tables.items() if name in _ALWAYS or len(each)}
    models = _models(result)
    files = [*sheets, *models, *pipeline_files(result), *["report.html"] * report]
    try:
        _remove_earlier(folder)
        # The manifest goes first, so that whatever a crash leaves is known to be this result's.
        manifest = make_manifest(result, settings, files)
        write_atomic(folder / MANIFEST, json.dumps(manifest, indent=1) + "\n")
        for name, table in sheets.items():
            write_csv(folder / name, table)
        for name, model in models.items():
            model.save(folder / name)
        write_pipeline_files(result, folder)
        if report:
            from evo.report.sections import render_report  # matplotlib is slow to import

            write_atomic(folder / "report.html", render_report(result))
    except OSError as error:
        raise InputError(
            f"{folder}: {error.strerror}. Finished tasks are kept: make room, allow writing or "
            "close the open file, then run the same command again."
        ) from None


def _models(result: Result) -> dict[str, Model]:
    models = {"model.json": result.model} if result.model else {}
    for name, outcome in result.rivals.items():
        models[model_file(name)] = outcome.fit.model
        models |= {model_file(name, each.rule): each.model for each in outcome.fit.front}
    return models


def _remove_earlier(folder: Path) -> None:
    """Only files that the earlier manifest lists, and that have the names which we give."""
    listed = read_manifest(folder).get("files", [])
    for path in [*(folder / name for name in FILES), *folder.glob("models/**/*.json")]:
        if path.relative_to(folder).as_posix() in listed:
            path.unlink(missing_ok=True)
