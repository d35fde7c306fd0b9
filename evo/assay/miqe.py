"""A reporting checklist after the topics of the MIQE guidelines, with what is known filled in."""

from collections.abc import Mapping

import pandas as pd

_ITEMS = {
    "Experimental design": (
        "Groups compared",
        "Number in each group",
        "Laboratory that ran the assays",
    ),
    "Sample": ("Material and amount", "Collection and processing", "Storage and its duration"),
    "Nucleic acid extraction": (
        "Kit and procedure",
        "Nuclease treatment",
        "Yield, purity and integrity",
        "Test for inhibition",
        "Check for contamination",
    ),
    "Reverse transcription (RNA only)": (
        "Enzyme, priming and conditions",
        "Cq without reverse transcriptase",
    ),
    "Target": (
        "Targets",
        "Sequence accessions",
        "Amplicon location and length",
        "Specificity screen in silico",
        "Multiplex sets",
    ),
    "Oligonucleotides": (
        "Primer sequences",
        "Probe sequences",
        "Modifications",
        "Manufacturer and purification",
    ),
    "qPCR protocol": (
        "Reaction volume and amount of template",
        "Concentrations of primers, probes, Mg²⁺ and dNTP",
        "Polymerase, buffer and additives",
        "Cycling conditions",
        "Instrument and plates",
    ),
    "qPCR validation": (
        "Specificity at the bench",
        "Calibration curves: slope, intercept, efficiency and R²",
        "Linear dynamic range",
        "Limits of detection and quantification",
        "Efficiency and detection limit in multiplex",
    ),
    "Data analysis": (
        "Software",
        "How Cq was determined",
        "Outliers and non-detects",
        "Results of no-template controls",
        "Normalisation and choice of references",
        "Technical replicates",
        "Repeatability within and between runs",
        "Power analysis",
        "Statistical methods",
    ),
}


def checklist(known: Mapping[str, str], planned: Mapping[str, str]) -> pd.DataFrame:
    """A row per item. What is only planned must be confirmed once the plates are run."""
    rows = []
    for section, items in _ITEMS.items():
        for item in items:
            status = (
                "known" if known.get(item) else "planned" if planned.get(item) else "to fill in"
            )
            rows.append((section, item, status, known.get(item) or planned.get(item, "")))
    return pd.DataFrame(rows, columns=["section", "item", "status", "details"])
