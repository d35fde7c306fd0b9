"""The assays and their plates as RDML 1.3, which qPCR software imports."""

import io
import re
import zipfile
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evo.assay.layout import SHAPES, Reaction
from evo.assay.multiplex import Channel, quencher

_TYPES = {
    "sample": "unkn",
    "standard": "std",
    "NTC": "ntc",
    "blank": "ntp",
    "positive control": "pos",
}
_OLIGOS = {"forward": "forwardPrimer", "reverse": "reversePrimer", "probe": "probe1"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_rdml(
    channels: Mapping[str, Channel],
    references: Collection[str],
    reactions: Sequence[Reaction],
    wells: int,
) -> bytes:
    """A zip file that holds rdml_data.xml. Only specific assays are given with their sequences."""
    root = Element("rdml", xmlns="http://www.rdml.org", version="1.3")
    for dye in dict.fromkeys(channel.dye for channel in channels.values()):
        _add(_add(root, "dye", id=dye), "dyeChemistry", "hydrolysis probe")
    for content in dict.fromkeys(each.content for each in reactions):
        sample = _add(root, "sample", id=content.sample)
        _add(sample, "type", _TYPES[content.role])
        if content.quantity:
            _fill(_add(sample, "quantity"), value=f"{content.quantity:.0f}", unit="cop")
    for name, channel in channels.items():
        _add_target(root, name, channel, name in references)
    experiment = _add(root, "experiment", id="evopanel")
    rows, columns = SHAPES[wells]
    for plate, own in groupby(reactions, lambda each: each.plate):
        run = _add(experiment, "run", id=f"plate {plate}")
        shape = {"rows": str(rows), "columns": str(columns)}
        _fill(_add(run, "pcrFormat"), **shape, rowLabel="ABC", columnLabel="123")
        for each in own:
            react = _add(run, "react", id=str(each.row * columns + each.column + 1))
            _add(react, "sample", id=each.content.sample)
            for name in (name for name, channel in channels.items() if channel.mix == each.mix):
                _add(_add(react, "data"), "tar", id=name)
    indent(root)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        member = zipfile.ZipInfo("rdml_data.xml")  # undated, so that the bytes repeat
        archive.writestr(
            member, tostring(root, "utf-8", xml_declaration=True), zipfile.ZIP_DEFLATED
        )
    return buffer.getvalue()


def _add_target(root: Element, name: str, channel: Channel, reference: bool) -> None:
    target, assay = _add(root, "target", id=name), channel.assay
    if assay and not assay.specific:
        _add(target, "description", f"No specific assay: {assay.evidence}")
    _add(target, "type", "ref" if reference else "toi")
    _add(target, "dyeId", id=channel.dye)
    if assay and assay.specific:
        sequences = _add(target, "sequences")
        for role, oligo in assay.oligos.items():
            tags = {"threePrimeTag": quencher(channel.dye), "fivePrimeTag": channel.dye}
            tags = {key: tag for key, tag in tags.items() if tag and role == "probe"}
            _fill(_add(sequences, _OLIGOS[role]), **tags, sequence=oligo.sequence)
        _fill(_add(sequences, "amplicon"), sequence=assay.amplicon)


def _add(parent: Element, tag: str, text: str = "", id: str = "") -> Element:
    element = SubElement(parent, tag, {"id": _NOT_XML.sub("\ufffd", id)} if id else {})
    element.text = _NOT_XML.sub("\ufffd", text) or None
    return element


def _fill(parent: Element, **children: str) -> None:
    for tag, text in children.items():
        _add(parent, tag, text)
