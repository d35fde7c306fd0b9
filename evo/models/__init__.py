"""Frozen, storable models: what a method learns and what prediction needs."""
