"""YAML without its guesses: `no` stays a language, `01` a label and `5e-5` a number to be."""

import re
from pathlib import Path
from typing import Any, ClassVar

import yaml

from autoaug.errors import UserError


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} stands twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"^(?:~|null|)$"), ["~", "n", ""])


def parse_yaml(text: str, source: Path) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{source}: line {line}: this is not valid YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise UserError(f"{source}: this is not a YAML file. Is it the right one?") from None
