"""Writes the JSON Schemas in schemas/ from the models that read those files.

python scripts/make_schemas.py
"""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from autoaug import Policy
from autoaug.data.config import DatasetConfig
from autoaug.documents import write_json
from autoaug.ops import OPERATIONS
from autoaug.tuning.space import Space

FOLDER = Path(__file__).parent.parent / "schemas"
STRING, NULL = {"type": "string"}, {"type": "null"}
# A label or a column's name may be typed as a number.
SCALAR = {"type": ["string", "number", "boolean"]}
# Any other name may be an operation that the user has registered.
OPERATION = {"type": "string", "examples": sorted(OPERATIONS)}


def array(items: Any, **keys: Any) -> dict[str, Any]:
    return {"type": "array", "items": items, **keys}


def mapping(values: Any, **keys: Any) -> dict[str, Any]:
    return {"type": "object", "additionalProperties": values, **keys}


# The short forms that the models accept beside their own, by definition or by key.
SHORT_FORMS = {
    "Source": [STRING],
    "Model": [STRING],
    "Text": [SCALAR, array(SCALAR, minItems=1, maxItems=2)],
    "MetricChoice": [STRING, mapping(SCALAR, propertyNames={"enum": ["f1", "recall"]}, maxProperties=1)],
    "Range": [NULL],
    "magnitude": [{"type": "number", "minimum": 0, "maximum": 1}],
    "operations": [array(OPERATION, minItems=1)],
    "label": [SCALAR],
    "group": [SCALAR],
    "label_names": [array({"type": ["string", "null"]})],
    "protect": [STRING, array(SCALAR)],
    "lexicon": [STRING, array(array(SCALAR, minItems=2)), mapping({"anyOf": [SCALAR, array(SCALAR)]})],
}


def schema(model: type[BaseModel], title: str) -> dict[str, Any]:
    found = model.model_json_schema()
    definitions = found.get("$defs", {})
    for part in [found, *definitions.values()]:
        # The docstrings are about the code.
        part.pop("description", None)
    if model is Policy:
        definitions["Step"]["properties"]["op"] = OPERATION
    else:
        for named in [found["properties"], *(part["properties"] for part in definitions.values()), definitions]:
            for name in named.keys() & SHORT_FORMS.keys():
                named[name] = {"anyOf": [named[name], *SHORT_FORMS[name]]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **found, "title": title}


SCHEMAS = {
    "policy": schema(Policy, "An autoaug policy"),
    "dataset": schema(DatasetConfig, "autoaug's dataset.yaml"),
    "space": schema(Space, "An autoaug search space"),
}

if __name__ == "__main__":
    for name, made in SCHEMAS.items():
        write_json(FOLDER / f"{name}.schema.json", made)
