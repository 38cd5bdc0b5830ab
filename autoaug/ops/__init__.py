"""The operations. Importing a module registers those in it."""

from autoaug.ops import characters, classes, lexical, sentences, statistical, words  # noqa: F401
from autoaug.ops.registry import OPERATIONS, Operation, find_operation, operation

__all__ = ["OPERATIONS", "Operation", "find_operation", "operation"]
