"""Simulated files for the tutorial in bench.md. No species, sequence or person here is real.

python practice.py study                  a sequenced cohort, sequences, and lists of new people
python practice.py plates LAYOUT FOLDER   what an instrument would export for a layout
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from evo.core.seeds import stream

SPECIES = [
    f"Simulatus {name}"
    for name in ("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "geminus")
]
USUAL = np.log([0.3, 1, 2, 0.1, 20, 30, 40, 5, 1])
EFFECT = np.array([1.6, 1.3, -1.3, 1.1, 0, 0, 0, 0, 1.8])  # in cases, in standard deviations


def is_case(sample):
    return int(sample[1:]) % 2 == 1


def shares(sample):
    """What is truly in a sample."""
    noise = stream(0, sample).standard_normal(len(SPECIES))
    amounts = np.exp(USUAL + noise + EFFECT * is_case(sample))
    return amounts / amounts.sum()


def people(prefix, count):
    names = [f"{prefix}{number:03}" for number in range(count)]
    labels = ["case" if is_case(name) else "control" for name in names]
    return pd.DataFrame({"sample": names, "label": labels})


def study():
    rng, cohort = stream(0, "study"), people("S", 100)
    reads = [rng.multinomial(5_000, shares(name)) for name in cohort["sample"]]
    cohort[SPECIES] = np.array(reads) / 50
    cohort.to_csv("table.csv", index=False)
    people("Q", 48).to_csv("people.csv", index=False)
    people("P", 20)[["sample"]].to_csv("patients.csv", index=False)
    bases = np.array(list("ACGT"))
    ancestor = rng.choice(bases, 400)
    genes = {
        name: "".join(np.where(rng.random(400) < 0.2, rng.choice(bases, 400), ancestor))
        for name in SPECIES
    }
    Path("targets").mkdir(exist_ok=True)
    for name, gene in genes.items():
        Path("targets", f"{name}.fasta").write_text(f">{name} (simulated)\n{gene}\n")
    genes["Simulatus alter"] = genes["Simulatus geminus"]  # so that no assay tells the two apart
    Path("background.fasta").write_text(
        "".join(f">{k} (simulated)\n{v}\n" for k, v in genes.items())
    )


def copies(well):
    if well.role == "sample":
        load = 10 ** stream(0, well.sample, "load").normal(5.3, 0.3)
        share = shares(well.sample)[SPECIES.index(well.target)] if well.target in SPECIES else 1
        return load * share
    return {"standard": well.quantity, "positive control": 5_000}.get(well.role, 0)


def plates(layout, folder):
    Path(folder).mkdir(exist_ok=True)
    for number, wells in pd.read_csv(layout).groupby("plate"):
        rng, cq = stream(0, folder, number), []
        for well in wells.itertuples():
            one_copy, efficiency = stream(0, well.target).uniform([36, 0.94], [40, 1.03])
            found = rng.poisson(copies(well))
            cycles = one_copy - np.log(max(found, 1)) / np.log1p(efficiency) + rng.normal(0, 0.1)
            cq.append(f"{cycles:.2f}" if found else "Undetermined")
        export = wells.drop(columns=["plate", "mix"]).assign(cq=cq)
        export.to_csv(Path(folder, f"simulated plate {number}.csv"), index=False)


if __name__ == "__main__":
    {"study": study, "plates": plates}[sys.argv[1]](*sys.argv[2:])
