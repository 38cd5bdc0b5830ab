"""The published schemas take what the product takes."""

import json
import re
import runpy

import jsonschema
import pytest
import yaml
from conftest import ROOT


def valid(kind, data):
    return jsonschema.Draft202012Validator(json.loads((ROOT / f"schemas/{kind}.schema.json").read_bytes())).is_valid(
        data
    )


def test_they_know_every_key():
    for kind, made in runpy.run_path(str(ROOT / "scripts/make_schemas.py"))["SCHEMAS"].items():
        published = json.loads((ROOT / f"schemas/{kind}.schema.json").read_bytes())
        # Keys alone, since pydantic's wording of a type changes between its releases.
        assert set(re.findall(r'"(\w+)": {', json.dumps(published))) == set(re.findall(r'"(\w+)": {', json.dumps(made)))


def test_every_shipped_and_documented_file_is_valid():
    files = {"policy": "policies/*.json", "space": "search_spaces/*.yaml", "dataset": "examples/moods/*.yaml"}
    for kind, pattern in files.items():
        assert {valid(kind, yaml.safe_load(path.read_text())) for path in ROOT.glob(pattern)} == {True}
    pages = "".join(path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    blocks = re.findall(r"```yaml\n(train:.*?)```", pages, re.DOTALL)
    assert len(blocks) > 2
    assert [block for block in blocks if not valid("dataset", json.loads(json.dumps(yaml.safe_load(block))))] == []


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("policy", {"sub_policies": [[{"op": "word_swap", "probability": 2, "magnitude": 0.1}]]}),
        ("dataset", {"train": "a.csv", "tset": "b.csv"}),
        ("dataset", {"train": "a.csv", "text": ["a", "b", "c"]}),
        ("space", {"operations": {"word_swap": {"magnitude": 3}}}),
    ],
)
def test_mistakes_are_invalid(kind, data):
    assert not valid(kind, data)
