"""Many cohorts, contrasts, methods and seeds from one file, through the one nested evaluator."""
