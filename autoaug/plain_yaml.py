"""YAML without its guesses: `no` stays a language, `01` a label and `5e-5` a number to be."""

import math
import re
from pathlib import Path
from typing import Any, ClassVar

import yaml

from autoaug.errors import UserError
from autoaug.limits import DEEPEST, LONGEST_EXPANDED_YAML, too_deep

_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]
    # The entry for None refuses every other tag.
    yaml_constructors: ClassVar[dict[Any, Any]] = {
        tag: yaml.SafeLoader.yaml_constructors[tag]
        for tag in (None, *(_TAG + kind for kind in ("null", "str", "seq", "map")))
    }

    def __init__(self, text: str, source: Path) -> None:
        super().__init__(text)
        self.source, self.depth, self.size = source, 0, 0.0
        self.sizes: dict[yaml.Node, float] = {}

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        """Counts the characters that the document would have with its aliases written out."""
        event, before = self.peek_event(), self.size
        place = f"{self.source}: line {event.start_mark.line + 1}"
        if self.depth > DEEPEST:
            raise too_deep(place)
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        assert node
        if isinstance(event, yaml.AliasEvent):
            # A node that has no size yet is still open: it holds itself.
            self.size += self.sizes.get(node, math.inf)
        else:
            self.size += 1 + len(node.value)
            self.sizes[node] = self.size - before
        if self.size > LONGEST_EXPANDED_YAML:
            raise UserError(f"{place}: the aliases expand to over {LONGEST_EXPANDED_YAML:,} characters. Use fewer.")
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} stands twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return mapping


_Loader.add_implicit_resolver(_TAG + "null", re.compile(r"^(?:~|null|)$"), ["~", "n", ""])


def parse_yaml(text: str, source: Path) -> Any:
    try:
        return _Loader(text, source).get_single_data()
    except UserError:
        raise
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{source}: line {line}: this is not valid YAML: {error.problem}.") from None
    # PyYAML lets the others out for an escape beyond Unicode, and for a long chain of merges.
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError):
        raise UserError(f"{source}: this is not a YAML file. Is it the right one?") from None


def one_line(value: Any) -> str:
    """A value as YAML that fits on a line, a comment's too, and reads back the same with any loader."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{one_line(key)}: {one_line(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(one_line, value)) + "]"
    style = '"' if isinstance(value, str) and not value.isprintable() else None
    return yaml.safe_dump([value], default_flow_style=True, default_style=style, allow_unicode=True, width=math.inf)[
        1:-2
    ]
