"""Writing files that people go on to fill in, without losing what they wrote."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from evo.core.errors import InputError, listing
from evo.core.files import write_atomic
from evo.core.sheets import csv_text

Content = pd.DataFrame | str | bytes


def write_files(
    folder: Path, files: Mapping[str, Content], overwrite: bool, ours: Iterable[str] = ()
) -> None:
    """Write `files`, and remove the rest of `ours`, which would belong to an earlier run.

    Writing the same bytes again loses nothing, so it needs no leave.
    """
    contents = {name: _bytes(content) for name, content in files.items()}
    try:
        there = [name for name in dict.fromkeys([*contents, *ours]) if (folder / name).exists()]
        lost = [name for name in there if (folder / name).read_bytes() != contents.get(name)]
        if lost and not overwrite:
            raise InputError(
                f"{folder}: it already holds {listing(lost)}. "
                "Give another --out, or --overwrite to replace that."
            )
        for name, content in contents.items():
            write_atomic(folder / name, content)
        for name in set(there) - set(contents):
            (folder / name).unlink()
    except OSError as error:
        raise InputError(
            f"{error.filename or folder}: {error.strerror}. Give another --out, or close the file."
        ) from None


def _bytes(content: Content) -> bytes:
    text = csv_text(content) if isinstance(content, pd.DataFrame) else content
    return text.encode() if isinstance(text, str) else text
