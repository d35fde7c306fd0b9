"""Classic models, tuned in inner folds, and the selectors that can go in front of them."""
