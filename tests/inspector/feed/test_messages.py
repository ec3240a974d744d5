import json
import re

import jsonschema
import pytest

from inspector.feed import wire
from inspector.feed.schema import json_schema
from inspector.feed.text import describe
from tests.support.feed import defect, gap


def test_the_schema_in_docs_is_current(pytestconfig):
    shipped = (pytestconfig.rootpath / "docs" / "feed.schema.json").read_text(encoding="utf-8")
    assert json.loads(shipped) == json.loads(json_schema()), (
        "run python -m inspector.feed.schema > docs/feed.schema.json"
    )


def test_the_schema_admits_new_fields_but_not_missing_ones():
    schema, message = json.loads(json_schema()), json.loads(wire.encode(defect()))
    jsonschema.validate(message | {"colour": "red"}, schema)
    del message["box"]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(message, schema)


def test_the_manual_names_every_field(pytestconfig):
    pages = ("feed.md", "requests.md")
    manual = "".join((pytestconfig.rootpath / "docs" / page).read_text(encoding="utf-8") for page in pages)
    fields = {name for part in json.loads(json_schema())["$defs"].values() for name in part.get("properties", ())}
    assert fields - set(re.findall(r"`(\w+)`", manual)) == set()


def test_unknown_fields_are_ignored():
    message = defect()
    assert wire.decode(json.dumps(json.loads(wire.encode(message)) | {"colour": "red"}).encode()) == message


def test_users_text_cannot_drive_the_terminal():
    line = describe(gap(source="a\x1b[2J\nb.png"))
    assert line.endswith(r"1 frame from 0 not inspected: overload, a\x1b[2J\nb.png")
