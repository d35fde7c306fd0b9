"""The product's jobs as Python functions. Each command is a thin wrapper around one."""

from evo.api.prediction import predict
from evo.api.validation import compare, search

__all__ = ["compare", "predict", "search"]
