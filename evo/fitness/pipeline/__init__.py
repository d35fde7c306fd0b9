"""Evaluating pipelines on inner folds, quickly and out of harm's way."""
