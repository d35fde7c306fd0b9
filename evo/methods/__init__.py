"""Ways to fit a model on a training cohort."""
