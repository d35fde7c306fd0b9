"""Variation, repair and selection: pure functions of genomes and a generator."""
