"""Every PromQL query that the project ships."""

import json
import re

import yaml

from e2e.lab.paths import CHART, REPO

ALERTS = CHART / "files" / "alerts.yaml"
DASHBOARD = CHART / "files" / "dashboard.json"
SCRAPE_CONFIG = REPO / "examples" / "monitoring" / "prometheus.yaml"
KEDA = REPO / "examples" / "monitoring" / "keda.yaml"


def alert_rules() -> list[dict[str, str]]:
    return [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]


def dashboard_queries() -> list[str]:
    panels = json.loads(DASHBOARD.read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel.get("targets", [])]


def keda_query() -> str:
    return str(yaml.safe_load(KEDA.read_text())["spec"]["triggers"][0]["metadata"]["query"])


def all_queries() -> list[str]:
    return [*(rule["expr"] for rule in alert_rules()), *dashboard_queries(), keda_query()]


def selectors(query: str, prefix: str) -> list[tuple[str, str]]:
    """The metrics with that prefix in a query, each with its label matchers."""
    return re.findall(rf"({prefix}\w+)(?:\{{(.*?)\}})?", query)
