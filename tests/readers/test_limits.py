import gzip
import io
import zipfile

import openpyxl
import pytest

from evo.core.errors import InputError
from evo.readers import limits
from evo.readers.cohort import read_cohort

TABLE = "sample,a,b\n" + "".join(f"s{row},1.5,2.5\n" for row in range(400))


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("FILE_BYTES", TABLE),
        ("FILE_BYTES", gzip.compress(TABLE.encode() + b"\n" * 9000)),
        ("ARCHIVE_BYTES", zipped({"table.csv": TABLE})),
        ("XML_BYTES", zipped({"rdml_data.xml": f"<rdml>{' ' * 9000}</rdml>"})),
        ("LINE_BYTES", "a," * 9000),
        ("ROWS", TABLE + "\n" * 9000),
        ("COLUMNS", "a," * 9000),
        ("CELLS", TABLE + TABLE[11:].replace("s", "t") * 2),
    ],
    ids=lambda each: each[:13] if isinstance(each, str) else "packed",
)
def test_input_past_a_limit_is_refused(save, monkeypatch, limit, content):
    monkeypatch.setattr(limits, limit, 2_000)
    with pytest.raises(InputError, match="limit of 2,000"):
        read_cohort(save(content), labelled=False)


def test_xml_entities_are_never_expanded(save):
    xml = '<!DOCTYPE rdml [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><rdml>&b;</rdml>'
    with pytest.raises(InputError, match="entities"):
        read_cohort(save(zipped({"rdml_data.xml": xml})), labelled=False)


def test_one_far_cell_does_not_lay_out_a_whole_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "sample", 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="cells in a sheet"):
        read_cohort(tmp_path / "far.xlsx", labelled=False)


def test_an_archive_must_match_its_checksum(save):
    with pytest.raises(InputError, match="checksum"):
        read_cohort(save(zipped({"npx.csv": TABLE, "MD5_checksum.txt": "0" * 32})), labelled=False)
