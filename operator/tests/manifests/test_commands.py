import json
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from tts_operator.cli.main import app

EXAMPLES = Path(__file__).parents[3] / "examples"
PIPER = (EXAMPLES / "piper.yaml").read_text()
OBJECT = yaml.safe_load(PIPER)
STORED = OBJECT | {
    "metadata": {"name": "narrator", "uid": "1", "creationTimestamp": None, "managedFields": [{"manager": "kubectl"}]},
    "status": {"observedGeneration": 1},
}


def ttsctl(*args, text=None):
    return CliRunner().invoke(app, list(map(str, args)), input=text, catch_exceptions=False)


def test_every_example_validates_and_renders():
    result = ttsctl("validate", "-f", EXAMPLES)
    assert result.exit_code == 0, result.output
    assert "split: valid (qwen3-tts-1.7b-customvoice; talker pod on 1 x H200, codec pod on 1 x H100)" in result.stdout
    rendered = ttsctl("render", "-f", EXAMPLES / "piper.yaml", "-f", EXAMPLES / "split.yaml").stdout
    services = {it["metadata"]["name"] for it in yaml.load_all(rendered, yaml.CSafeLoader) if it["kind"] == "Service"}
    assert services >= {"narrator", "split"}


def test_a_gateway_is_rendered_with_the_models_beside_it():
    objects = yaml.load_all(ttsctl("render", "-f", EXAMPLES / "gateway.yaml").stdout, yaml.CSafeLoader)
    (routes,) = [it["data"]["routes.json"] for it in objects if it["metadata"]["name"] == "speech-gateway-routes"]
    capacities = {it["name"]: it["revisions"][0]["capacity"] for it in json.loads(routes)["models"]}
    assert capacities == {"reader": 4, "reader-stereo": 2}


@pytest.mark.parametrize(
    ("name", "beside", "code", "message"),
    [
        ("speech", "", 0, ""),
        ("speech", PIPER, 0, "did you mean narrator?"),
        ("narrator", PIPER, 2, "metadata.name: a TTSDeployment has it too"),
    ],
    ids=["alone", "a misspelt model", "a model's name"],
)
def test_a_gateway_is_held_against_the_models_beside_it(name, beside, code, message):
    spec = {"aliases": {"models": {"tts-1": "narator"}}}
    gateway = OBJECT | {"kind": "TTSGateway", "metadata": {"name": name}, "spec": spec}
    result = ttsctl("validate", "-f", "-", text=f"{yaml.safe_dump(gateway)}---\n{beside}")
    assert (result.exit_code, bool(result.stderr)) == (code, bool(message))
    assert message in result.stderr


def test_render_engine():
    talker, codec = json.loads(ttsctl("render", "--engine", "-f", EXAMPLES / "split.yaml").stdout)
    assert list(talker) == ["role", "platform", "argv", "env", "deployConfig"]
    assert (talker["role"], codec["role"], codec["platform"]) == ("talker", "codec", "cuda")
    assert yaml.safe_load(codec["deployConfig"])["pipeline"] == "qwen3_tts"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PIPER.replace("\n", "\r\n"),
        f"---\n---\napiVersion: v1\nkind: ConfigMap\n---\njust words\n---\n{PIPER}---\n",
        json.dumps(OBJECT, indent="\t"),
        yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": [STORED]}),
    ],
    ids=["windows", "among others", "json", "kubectl get"],
)
def test_saved_forms_render_like_the_clean_one(text):
    clean = ttsctl("render", "--engine", "-f", EXAMPLES / "piper.yaml")
    assert ttsctl("render", "--engine", "-f", "-", text=text).stdout == clean.stdout != ""


def test_every_reason_is_given_and_nothing_is_rendered(tmp_path):
    (tmp_path / "a.yaml").write_text(PIPER)
    (tmp_path / "b.yml").write_text(PIPER.replace("narrator", "wrong").replace("CPU", "H100"))
    (tmp_path / "c.yaml").write_text("a: [")
    (tmp_path / "notes.txt").write_text("a: [")
    result = ttsctl("render", "-f", tmp_path, "-f", tmp_path / "absent.yaml")
    assert (result.exit_code, result.stdout) == (2, "")
    reasons = result.stderr.replace(f"error: {tmp_path}/", "").splitlines()
    assert [reason.split(":")[0] for reason in reasons] == ["c.yaml", "absent.yaml", "b.yml"]
    assert reasons[2] == "b.yml: wrong: spec.hardware: piper-24k-mono does not run on H100; use CPU"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "found no TTSDeployment"),
        (PIPER.replace("TTSDeployment", "TtsDeployment"), "use TTSDeployment"),
        (PIPER.replace("v1alpha1", "v1"), "use tts-operator.io/v1alpha1"),
    ],
)
def test_a_near_miss_is_not_passed_over(text, words):
    result = ttsctl("validate", "-f", "-", text=text)
    assert (result.exit_code, words in result.stderr) == (2, True)


def test_an_admins_recipes(tmp_path):
    (tmp_path / "own.yaml").write_text("{kind: Recipe, name: house, extends: piper-48k-stereo}")
    assert (
        ttsctl("--recipes", tmp_path, "validate", "-f", "-", text=PIPER.replace("piper-24k-mono", "house")).exit_code
        == 0
    )
    rows = {line.split()[0]: line.split()[1:] for line in ttsctl("--recipes", tmp_path, "recipes").stdout.splitlines()}
    assert rows["house"] == ["48", "kHz", "stereo", "talker,codec,aligner", "CPU", "allowed", "GPL-3.0"]
    (tmp_path / "own.yaml").write_text("{kind: Recipe, name: house}")
    result = ttsctl("--recipes", tmp_path, "recipes", "--json")
    assert (result.exit_code, "own.yaml: pipeline: it is required" in result.stderr) == (2, True)


def test_the_json_has_each_licence_and_the_manual_has_every_variant():
    manual = (EXAMPLES.parent / "docs/models.md").read_text()
    variants = {recipe["name"]: recipe for recipe in json.loads(ttsctl("recipes", "--json").stdout)}
    assert variants["voxtral-4b-tts"]["licence"] == {"name": "CC-BY-NC-4.0", "commercialUse": "forbidden"}
    assert len(variants) >= 17
    assert [name for name in variants if f"`{name}`" not in manual] == []


OTHER = "apiVersion: v1\nkind: ConfigMap\n"
TWICE = '{"kind": "Service", "metadata": {"labels": {"app": "a", "app": "a"}}}'
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    "text",
    [
        f"{OTHER}metadata:\n  labels:\n    app: a\n    app: a\n---\n{PIPER}",
        f"data: {{}}\ndata: {{}}\n{OTHER}---\n{PIPER}",
        f"{OTHER}data: {{[a]: b, <<: c}}\n---\n{PIPER}",
        f"{OTHER}data: {'[' * 100}{']' * 100}\n---\n{PIPER}",
        f"{OTHER}{BOMB}---\n{PIPER}",
        f"replicas: 1\nreplicas: 2\n---\n{PIPER}",
        f"{TWICE}\n{json.dumps(OBJECT)}",
        f'{{"items": [{TWICE}, {json.dumps(OBJECT)}], "kind": "List"}}',
        f"items:\n- {TWICE}\n- {json.dumps(OBJECT)}\nkind: List\n",
    ],
    ids=["key twice", "kind last", "odd keys", "deep", "large", "no kind", "json", "json list", "yaml list"],
)
def test_mistakes_in_objects_of_other_kinds_do_not_fail_the_file(text):
    result = ttsctl("validate", "-f", "-", text=text)
    assert (result.exit_code, result.stderr, result.stdout.count(": valid")) == (0, "", 1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{PIPER}  hardware: CPU\n", "'hardware' is given twice"),
        (f"{PIPER}---\n{PIPER}{OTHER}", "'apiVersion' is given twice"),
        (f"{PIPER}---\n{OTHER}{PIPER}", "'apiVersion' is given twice"),
        (f"{PIPER}---\nkind: List\nitems: [{json.dumps(OBJECT)}]\nitems: []", "'items' is given twice"),
        ("kind: List\nitems:\n- {kind: Secret, a: &a {b: 1, b: 2}}\n- {kind: TTSDeployment, spec: *a}", "'b' is given"),
        (f"{PIPER}{BOMB}", "200,000 values"),
        (f"{OTHER}data: {'[' * 300}{']' * 300}", "256 levels"),
    ],
    ids=["in ours", "no separator after", "no separator before", "list", "through an alias", "large", "too deep"],
)
def test_mistakes_that_reach_a_ttsdeployment_or_pass_the_files_limits_fail_it(text, words):
    result = ttsctl("validate", "-f", "-", text=text)
    assert (result.exit_code, words in result.stderr) == (2, True), result.output
