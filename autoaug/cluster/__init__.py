"""Running trials and trainings on the user's Ray cluster. Nothing here is imported without `--ray`."""
