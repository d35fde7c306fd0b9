"""The seam between a model and the form of its score."""

from abc import abstractmethod
from collections.abc import Sequence

from evo.core.types import Floats, Frozen


class Scorer(Frozen):
    """Levels to scores. A subclass lives in the module of this package that its `form` names."""

    form: str

    @abstractmethod
    def score(self, levels: Floats) -> Floats:
        """Scores for samples × the model's markers.

        One column for two classes, higher for cases; otherwise a column per class.
        """

    def formula(self, markers: Sequence[str]) -> list[str]:
        """The score in lines that a person can read; none if it has no short form."""
        return []
