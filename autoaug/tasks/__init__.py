"""The kinds of labelled example, and how each is recognised."""

from collections.abc import Mapping
from typing import Any

from autoaug.tasks.answering import Answering
from autoaug.tasks.base import Task, TaskName
from autoaug.tasks.multilabel import MultiLabel
from autoaug.tasks.pairs import Pairs
from autoaug.tasks.tagging import Spans, Tokens

CLASSIFICATION = Task()
# In the order in which a file's columns are tried against them.
TASKS = (Answering(), Pairs(), CLASSIFICATION, Tokens(), Spans(), MultiLabel())

__all__ = ["CLASSIFICATION", "TASKS", "Task", "TaskName", "Tokens", "task_of"]


def task_of(text: Any, label: Any, name: TaskName | None, names: Mapping[str, str | None] | None) -> Task:
    """The task of an example, by its name if that is given and else by the example's shape."""
    text, label = (value.tolist() if hasattr(value, "tolist") else value for value in (text, label))
    several, listed = isinstance(text, list | tuple), isinstance(label, list | tuple)
    first = label[0] if listed and label else label
    if name == "qa" or (not name and several and isinstance(first, Mapping)):
        return Answering()
    if name == "tagging" or (not name and listed and (several or isinstance(first, Mapping | list | tuple))):
        return Spans() if isinstance(text, str) else Tokens(names or {})
    if name == "pairs" or (not name and several):
        return Pairs()
    return MultiLabel() if name == "multilabel" or (not name and listed) else CLASSIFICATION
