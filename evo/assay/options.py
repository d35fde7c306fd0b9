"""The settings of a hand-off."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from evo.assay.multiplex import DYES
from evo.core.fit_options import Share
from evo.core.types import Frozen, Names


class ExportOptions(Frozen):
    """Each flag of `export` is the field of the same name."""

    targets: Path | None = None
    background: Path | None = None
    dyes: Names = Field(default=DYES, min_length=1, max_length=6)
    plate: Literal[96, 384] = 96
    replicates: int = Field(default=3, ge=1, le=4)
    samples: Path | None = None
    prevalence: Share | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.targets is None) != (self.background is None):
            raise ValueError(
                "--targets and --background go together: primers for the one are checked against "
                "the other. Give both."
            )
        if len({dye.casefold().strip() for dye in self.dyes} - {""}) < len(self.dyes):
            raise ValueError("--dyes names a dye twice. Give each once.")
        return self
