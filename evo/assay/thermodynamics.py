"""All that is asked of primer3, which is an optional extra."""

from functools import cache, lru_cache
from types import ModuleType
from typing import NamedTuple

from evo.assay.sequences import Bases, decode
from evo.core.errors import InputError

PRIMER_TM, PROBE_TM = (58.0, 60.0), (68.0, 70.0)
DIMER_LIMIT = -9.0  # kcal/mol at 37 °C
# primer3's conditions for primers, which its functions take by default. Its conditions for probes
# lack Mg²⁺ and dNTP, though the probe shares the primers' tube.
_CONDITIONS = {"SALT_MONOVALENT": 50.0, "SALT_DIVALENT": 1.5, "DNTP_CONC": 0.6, "DNA_CONC": 50.0}
_SHARED = {"MIN_GC": 30.0, "MAX_GC": 75.0, "MAX_POLY_X": 4, "MAX_NS_ACCEPTED": 0, **_CONDITIONS}
_PRIMER = {"MIN_SIZE": 17, "OPT_SIZE": 20, "MAX_SIZE": 30, "MAX_END_GC": 4}
_PROBE = {"MIN_SIZE": 18, "OPT_SIZE": 25, "MAX_SIZE": 36, "MUST_MATCH_FIVE_PRIME": "hnnnn"}


class Oligo(NamedTuple):
    """A primer or probe, 5′ to 3′, that covers `start:end` of the template on either strand."""

    sequence: str
    start: int
    end: int
    tm: float
    penalty: float


@cache
def primer3() -> ModuleType:
    """The library, or the way to install it."""
    try:
        import primer3
    except ImportError:
        raise InputError(
            'primer design needs primer3-py. Install it with pip install "evopanel[primers]", '
            "or leave out --targets and --background."
        ) from None
    return primer3  # type: ignore[no-any-return]


def list_oligos(template: Bases) -> tuple[list[Oligo], list[Oligo]]:
    """Every acceptable primer and probe on this strand; none covers an ambiguous base."""
    settings = {
        "PRIMER_TASK": "pick_primer_list",
        "PRIMER_PICK_LEFT_PRIMER": 1,
        "PRIMER_PICK_INTERNAL_OLIGO": 1,
        "PRIMER_PICK_RIGHT_PRIMER": 0,
        "PRIMER_NUM_RETURN": 10 * len(template),
        "PRIMER_PRODUCT_SIZE_RANGE": [[40, 150]],
        "PRIMER_THERMODYNAMIC_OLIGO_ALIGNMENT": 0,  # slow, so it is kept for the shortlist
    }
    for prefix, own, (low, high) in (("", _PRIMER, PRIMER_TM), ("INTERNAL_", _PROBE, PROBE_TM)):
        melting = {"MIN_TM": low, "OPT_TM": (low + high) / 2, "MAX_TM": high}
        settings |= {f"PRIMER_{prefix}{key}": v for key, v in (_SHARED | own | melting).items()}
    letters = "".join(each if each in "ACGT" else "N" for each in decode(template))
    found = primer3().design_primers({"SEQUENCE_TEMPLATE": letters}, settings)

    def oligos(side: str) -> list[Oligo]:
        return [
            Oligo(one["SEQUENCE"], one["COORDS"][0], sum(one["COORDS"]), one["TM"], one["PENALTY"])
            for one in found.get(f"PRIMER_{side}", [])
        ]

    return oligos("LEFT"), oligos("INTERNAL")


@lru_cache(maxsize=100_000)
def dimer(one: str, other: str) -> float:
    """ΔG of the most stable pairing, in kcal/mol."""
    return float(primer3().calc_heterodimer(one, other).dg) / 1000


@lru_cache(maxsize=100_000)
def folds(oligo: Oligo) -> bool:
    """Whether an oligo pairs with itself, or holds a hairpin within 12 °C of its own Tm."""
    hairpin = primer3().calc_hairpin(oligo.sequence).tm > oligo.tm - 12
    return bool(hairpin) or dimer(oligo.sequence, oligo.sequence) <= DIMER_LIMIT
