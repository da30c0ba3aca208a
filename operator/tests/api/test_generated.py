import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from tts_operator.api.crd import RESOURCES, custom_resource_definition
from tts_operator.generate import generated_files

ROOT = Path(__file__).parents[3]


def test_generated_files_are_current():
    stale = [name for name, text in generated_files().items() if (ROOT / name).read_text() != text]
    assert stale == [], "run `make generate`"


@pytest.mark.parametrize("resource", RESOURCES, ids=lambda it: it.kind)
def test_kubectl_explain_has_words_for_every_field(resource):
    def silent(schema, path):
        for name, field in schema.get("items", schema).get("properties", {}).items():
            yield from [] if field.get("description") else [f"{path}.{name}"]
            yield from silent(field, f"{path}.{name}")

    top = custom_resource_definition(resource)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
    assert [*silent(top["spec"], "spec"), *silent(top["status"], "status")] == []


def test_the_api_server_adds_no_canary_field_that_release_52fed04_refuses():
    top = custom_resource_definition()["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
    fields = top["spec"]["properties"]["canary"]["properties"]
    assert {name for name, field in fields.items() if "default" in field} == {"concurrency", "language", "stress"}


def schema_of(kind):
    schema = json.loads((ROOT / f"schema/{kind.lower()}.json").read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


@pytest.mark.parametrize("kind", [it.kind for it in RESOURCES])
def test_the_editors_schema_takes_every_example(kind):
    editor = schema_of(kind)
    documents = [it for path in ROOT.glob("examples/*.yaml") for it in yaml.safe_load_all(path.read_text())]
    examples = [it for it in documents if it["kind"] == kind]
    assert examples
    for example in examples:
        editor.validate(example)


@pytest.mark.parametrize(
    "mistake",
    [
        {"replica": 2},
        {"topology": "split"},
        {"allocation": {"shared": {"memoryGiB": "20Gi"}}},
        {"rollout": {"maxSurge": "many"}},
        {"stages": {"talker": {"gpuMemoryUtilization": 0}}},
    ],
)
def test_the_editors_schema_marks_mistakes(mistake):
    manifest = yaml.safe_load((ROOT / "examples/piper.yaml").read_text())
    assert not schema_of("TTSDeployment").is_valid(manifest | {"spec": manifest["spec"] | mistake})
