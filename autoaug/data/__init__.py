"""dataset.yaml, data files and folds."""
