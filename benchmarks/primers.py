"""Assays for three periodontal pathogens against the whole oral 16S reference.

The design's own verdict is checked with edlib, which plays no part in that verdict: for each other
record, the fewest edits with which each primer fits anywhere on either strand.
"""

import time

import edlib

from benchmarks.cohorts import DATA
from evo.assay.design import Designer
from evo.assay.multiplex import DYES, assign_channels, cross_dimer
from evo.assay.sequences import decode, find_targets, other_strand, read_fasta

SPECIES = ("Porphyromonas gingivalis", "Tannerella forsythia", "Treponema denticola")
FOLDER = DATA / "formats" / "fasta_16s"
BACKGROUND = FOLDER / "HOMD_16S_rRNA_RefSeq_V15.22-2023_03_15.fasta"


def nearest(species, primers, records):
    """The fewest edits of the pair to another species' record, and that record's header."""

    def edits(record):
        strands = decode(record.bases), decode(other_strand(record.bases))
        return sum(
            min(edlib.align(primer, strand, mode="HW")["editDistance"] for strand in strands)
            for primer in primers
        )

    return min((edits(each), each.header) for each in records if species not in each.header)


def main():
    start = time.process_time()
    designer = Designer(find_targets(FOLDER, SPECIES), BACKGROUND)
    designs = {name: designer.design(name) for name in SPECIES}
    channels = assign_channels([{name: each.assays for name, each in designs.items()}], DYES)
    seconds = time.process_time() - start
    records = read_fasta(BACKGROUND)
    for name, (mix, dye, assay) in channels.items():
        print(f"{name}: mix {mix}, {dye}, {len(assay.amplicon)} bp, specific: {assay.specific}")
        for role, oligo in assay.oligos.items():
            print(f"  {role:8}{oligo.sequence:38}{oligo.tm:.1f} °C")
        print(f"  {len(designs[name].assays)} alternatives; {assay.evidence}")
        edits, header = nearest(name, [assay.forward.sequence, assay.reverse.sequence], records)
        print(f"  edlib: {edits} edits from {header[:60]}")
    assays = [channel.assay for channel in channels.values()]
    worst = min(cross_dimer(one, other) for k, one in enumerate(assays) for other in assays[:k])
    print(f"Worst cross-dimer: {worst:.1f} kcal/mol. {seconds:.1f} CPU-seconds.")


if __name__ == "__main__":
    main()
