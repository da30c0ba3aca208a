import hashlib
import json

import pytest

from tts_operator.api.image import ImageSource
from tts_operator.sources.pull_secret import login

DIGEST = f"sha256:{hashlib.sha256().hexdigest()}"


@pytest.mark.parametrize(
    ("reference", "parts"),
    [
        ("narrator", ("docker.io", "library/narrator", "latest")),
        ("acme/narrator:3", ("docker.io", "acme/narrator", "3")),
        ("index.docker.io/narrator:3.1", ("docker.io", "library/narrator", "3.1")),
        ("localhost/narrator", ("localhost", "narrator", "latest")),
        (f"inside:5000/a/b:3@{DIGEST}", ("inside:5000", "a/b", DIGEST)),
    ],
)
def test_a_reference_means_what_it_means_to_kubernetes(reference, parts):
    source = ImageSource(reference=reference)
    assert (source.registry, source.repository, source.version) == parts


@pytest.mark.parametrize(
    ("key", "reference", "sent"),
    [
        ("https://index.docker.io/v1/", "acme/narrator", True),
        ("*.example.com", "eu.example.com/narrator", True),
        ("*.example.com", "a.eu.example.com/narrator", False),
        ("example.com", "example.com:5000/narrator", False),
        ("example.com", "example.com.other.org/narrator", False),
        ("example.com/team", "example.com/other/narrator", False),
    ],
)
def test_credentials_go_only_to_their_own_registry(tmp_path, key, reference, sent):
    (tmp_path / ".dockerconfigjson").write_text(json.dumps({"auths": {key: {"username": "a", "password": "b"}}}))
    source = ImageSource(reference=reference, pull_secret_ref={"name": "pull"})
    assert login(source, tmp_path).basic == ((b"a", b"b") if sent else None)
