"""The settings that say how files become a cohort."""

from pathlib import Path

from evo.core.measurement import Kind
from evo.core.types import Frozen, Names


class ReadOptions(Frozen):
    """How to read the data."""

    metadata: Path | None = None
    label: str | None = None
    positive: Names = ()
    negative: Names = ()
    subject: Names = ()
    study: str | None = None
    covariates: Names = ()
    ignore: Names = ()
    reference: Names = ()
    kind: Kind | None = None
