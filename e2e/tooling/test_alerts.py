from pathlib import Path

import yaml

from e2e.lab import tool
from e2e.lab.paths import REPO
from e2e.lab.shell import run
from e2e.tooling import queries

CASES = Path(__file__).with_name("alert_cases.yaml")


def test_promtool_accepts_the_rules():
    assert "SUCCESS" in run(tool("promtool"), "check", "rules", queries.ALERTS)


def test_alerts_fire_when_they_should_and_not_otherwise():
    assert "SUCCESS" in run(tool("promtool"), "test", "rules", CASES)


def test_every_alert_has_a_case_in_which_it_fires_a_runbook_and_a_row_in_the_manual():
    cases = [case for test in yaml.safe_load(CASES.read_text())["tests"] for case in test["promql_expr_test"]]
    firing = " ".join(sample["labels"] for case in cases for sample in case["exp_samples"])
    manual = (REPO / "docs" / "monitoring.md").read_text()
    for rule in queries.alert_rules():
        assert f'alertname="{rule["alert"]}"' in firing
        assert rule["annotations"]["runbook"]
        assert f"`{rule['alert']}`" in manual
