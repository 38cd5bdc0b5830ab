"""One label for two texts."""

from autoaug.tasks.base import Task


class Pairs(Task):
    name = "pairs"
    text_columns = ("text", "text_pair")
    by_class = False
    reads = "pair"
