"""The operations. Importing a module registers those in it."""

from autoaug.ops import (  # noqa: F401
    characters,
    classes,
    contextual,
    features,
    lexical,
    opposites,
    rewording,
    sentences,
    sourcing,
    statistical,
    tags,
    words,
)
from autoaug.ops.registry import OPERATIONS, Operation, find_operation, operation

__all__ = ["OPERATIONS", "Operation", "find_operation", "operation"]
