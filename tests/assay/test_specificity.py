import edlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evo.assay.library import Library
from evo.assay.sequences import Record, decode, encode, other_strand
from evo.assay.specificity import BINDS, find_sites, likeliest_product

FORWARD, REVERSE = "TGAAAACCGTCTTCCCTTCG", "CGGTAGAGTCCTCAGCGAAA"


def reverse(sequence):
    return sequence[::-1].translate(str.maketrans("ACGT", "TGCA"))


def mutate(primer, *places):
    return "".join(reverse(base) if k in places else base for k, base in enumerate(primer))


def product(*sequences):
    library = Library([Record("", encode(each)) for each in sequences])
    among = np.ones(len(sequences), dtype=bool)
    return likeliest_product(*(find_sites(p, library, among) for p in (FORWARD, REVERSE)), library)


def test_ambiguous_bases_have_their_complements():
    assert decode(other_strand(encode("ACGTRYKMBDHVSWN"))) == "NWSBDHVKMRYACGT"


@given(
    seed=st.integers(0, 10**6),
    edits=st.lists(st.tuples(st.integers(0, 19), st.text("ACGT", max_size=2)), max_size=7),
)
def test_sites_are_as_near_as_edlib_says(dna, seed, edits):
    site = list(FORWARD)
    for place, bases in edits:
        site[place] = bases
    text = dna(seed, 60) + "".join(site) + dna(seed + 1, 60)
    text = reverse(text) if seed % 2 else text
    least = min(edlib.align(FORWARD, s, mode="HW")["editDistance"] for s in (text, reverse(text)))
    sites = find_sites(FORWARD, Library([Record("", encode(text))]), np.array([True]))
    assert sites.edits.min(initial=BINDS + 1) == min(least, BINDS + 1)


@pytest.mark.parametrize("strand", [str, reverse])
@pytest.mark.parametrize(
    ("places", "penalty", "ruled_out"), [((), 0, False), ((2, 8), 4, False), ((15, 17), 8, True)]
)
def test_edits_near_the_3_prime_end_count_more(dna, strand, places, penalty, ruled_out):
    amplicon = mutate(FORWARD, *places) + "AT" * 40 + reverse(mutate(REVERSE, *places))
    found = product(dna(0), strand(dna(1) + amplicon + dna(2)))
    assert found == (ruled_out, penalty, 2 * len(places), 1)


def test_a_product_needs_sites_that_face_each_other_in_one_record():
    gap = "AT" * 40
    assert product(reverse(REVERSE) + gap + FORWARD) is None
    assert product(FORWARD + gap + REVERSE) is None
    assert product(FORWARD + gap, gap + reverse(REVERSE)) is None
    assert product(FORWARD + gap * 60 + reverse(REVERSE)) is None
    assert not product(FORWARD + gap + reverse(FORWARD)).ruled_out
    assert not product(FORWARD.replace("AAAA", "RRNW") + gap + reverse(REVERSE)).ruled_out
