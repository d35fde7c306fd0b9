"""Whole scikit-learn pipelines, evolved."""

from evo.methods.pipeline.method import PIPELINE

__all__ = ["PIPELINE"]
