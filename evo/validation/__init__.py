"""The nested evaluator, and what is worked out from its held-out predictions."""
