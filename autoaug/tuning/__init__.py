"""The search: its space, its study, the choice and the result."""
