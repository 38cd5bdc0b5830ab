"""Words, protected spans and edits, for a whole batch of texts at once."""
