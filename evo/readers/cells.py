"""What one cell says: a name, a number, or a kind of gap."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import inf, isinf, nan

from evo.core.errors import InputError
from evo.core.measurement import NOT_DETECTED
from evo.core.sheets import restore

# Known to be missing, unlike an empty cell, which may mean not detected. No cohort holds it.
FAILED = inf

_MISSING = (
    "|na|n/a|n.a.|n.a|nan|-nan|null|none|nil|missing|-|--|---|–|—|.|?|<na>|nat|\\n|"
    "#n/a|#na|#nv|#value!|#div/0!|#num!|#ref!|#null!"
)
_FAILED = "failed|fail|invalid|excluded|omitted|not run|not done|not measured|not tested|qns"
NO_CQ = frozenset(["undetermined", "undet", "undet.", "no ct", "no cq", "noct", "no amp"])
_UNDETECTED = (
    "nd|n.d.|n.d|n/d|not detected|undetected|undetectable|bdl|bld|blq|bql|bloq|blod|lod|"
    "below lod|below loq|below detection|below detection limit|oor <|oor<|-inf"
)
GAPS = (
    dict.fromkeys(_MISSING.split("|"), nan)
    | dict.fromkeys(_FAILED.split("|"), FAILED)
    | dict.fromkeys([*_UNDETECTED.split("|"), *sorted(NO_CQ)], NOT_DETECTED)
)
_BELOW = re.compile(r"[<≤]=?\s*(l?lo[dq]|m?dl|min|[\d.,]+(e[+-]?\d+)?)")
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{group} '’]\d{{3}})+)(\{mark}\d*)?|\{mark}\d+)(e[+-]?\d+)?"
    )
    for mark, group in ((".", ","), (",", "."))
}
_DIGITS = {
    ".": str.maketrans("", "", ", '’"),
    ",": str.maketrans(",", ".", ". '’"),
}


def clean(cell: str) -> str:
    """A name without stray spaces, invisible characters, or the guard that `write_csv` adds."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", re.sub("[\ufeff\u200b]", "", cell))
    return " ".join(restore(cell.strip()).split())


@lru_cache(maxsize=2**16)
def fold(name: str) -> str:
    """A header without case or punctuation: "Sample ID" and "#sample_id" agree."""
    return re.sub(r"[\W_]+", "", name.casefold())


def is_blank(cell: str) -> bool:
    """Whether a label or id says nothing. "None" and "-" can be classes, so they say something."""
    return cell.casefold() in ("", "na", "n/a", "n.a.", "nan", "#n/a", "<na>", "null", "?", ".")


def as_cell(value: object) -> str:
    """The text of a typed cell: the id 7.0 is "7"."""
    if isinstance(value, float):
        return "" if value != value else repr(float(value)).removesuffix(".0")
    return "" if value is None else str(value)


@lru_cache(maxsize=4096)
def number(cell: str, decimal: str = ".") -> float | None:
    """A cell's value: NaN if empty, `NOT_DETECTED`, `FAILED`, or None if it is text."""
    if cell.replace(decimal, "", 1).isdecimal() and len(cell) < 300:
        return float(cell.replace(",", "."))
    text = clean(cell).casefold().replace("−", "-")
    if text in GAPS:
        return GAPS[text]
    if _BELOW.fullmatch(text):
        return NOT_DETECTED
    text = text.lstrip(">≥ ").removesuffix("%").rstrip()
    if not _NUMBERS[decimal].fullmatch(text):
        return None
    value = float(text.translate(_DIGITS[decimal]))
    return None if isinf(value) else value


def decimal_mark(name: str, rows: Iterable[Sequence[str]], delimiter: str) -> str:
    """The decimal mark that the numbers themselves show; 1,234 and 1.234 alone show none."""
    sure: Counter[str] = Counter()
    unsure: dict[str, str] = {}
    whole = False
    for cell in (cell.strip().lower() for row in rows for cell in dict.fromkeys(row[1:])):
        if cell.isdigit():
            whole = whole or (len(cell) < 4 and cell not in "01")
            continue
        marks = [mark for mark in ".," if _NUMBERS[mark].fullmatch(cell)]
        if len(marks) == 1:
            sure[marks[0]] += 1
            if sure[marks[0]] > 200:
                break
        elif marks and (found := re.search("[.,]", cell)):
            unsure.setdefault(found[0], cell)
    if sure:
        return sure.most_common(1)[0][0]
    if "," in unsure:
        doubt = None if delimiter == "," and whole else unsure[","]
    else:
        doubt = unsure.get(".") if delimiter == ";" or (delimiter == "\t" and whole) else None
    if doubt:
        raise InputError(
            f'{name}: "{doubt}" may be a decimal or a number of thousands. '
            "Name the decimal mark: --decimal point or --decimal comma"
        )
    return "."
