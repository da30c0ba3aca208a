import re
from pathlib import Path

import pytest
import yaml

from tts_operator.api.status import Reason
from tts_operator.catalog.load import load_catalog
from tts_operator.render.gateway_checks import validate_gateway
from tts_operator.render.validate import validate
from tts_operator.resolve.result import Images

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_every_manifest_is_valid():
    blocks = [(page, it) for page in PAGES for it in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)]
    manifests = [
        (page, it) for page, block in blocks for it in yaml.safe_load_all(block) if it.get("kind") == "TTSDeployment"
    ]
    assert len(manifests) >= 5
    catalog = load_catalog()
    assert [
        (page.name, problem) for page, it in manifests for problem in validate(it, catalog, Images()).problems
    ] == []
    documents = [it for _, block in blocks for it in yaml.safe_load_all(block)]
    gateways = [it for it in documents if it.get("kind") == "TTSGateway"]
    assert [problem for it in gateways for problem in validate_gateway(it)[1].problems] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_every_reason_is_explained():
    page = (ROOT / "docs/troubleshooting.md").read_text()
    assert [reason for reason in Reason if f"`{reason}`" not in page] == []
