"""Ways to use a policy in one's own training: as a file of copies, or drawn afresh each epoch."""
