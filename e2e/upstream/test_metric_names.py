"""The engine metrics that our alerts, dashboard and autoscaler read are the ones that vLLM-Omni exports."""

import re

import pytest
from vllm_omni.metrics import modality, prometheus, utils

from e2e.tooling import queries

SUFFIXES = {"gauge": [""], "counter": ["_total"], "histogram": ["_bucket", "_count", "_sum"]}
OUR_LABELS = {"job", "pod", "resource_namespace", "resource_name", "revision"}
EXPORTED = {
    family._name + suffix: family
    for module in (modality, prometheus)
    for family in vars(module).values()
    if hasattr(family, "_labelnames")
    for suffix in SUFFIXES[family._type]
}
READ = [(query, *selector) for query in queries.all_queries() for selector in queries.selectors(query, "vllm_omni:")]


@pytest.mark.parametrize(("query", "name", "matchers"), READ, ids=[name for _, name, _ in READ])
def test_the_metric_and_its_labels_exist(query, name, matchers):
    family = EXPORTED[name]
    grouped_by = {label for labels in re.findall(r"by \((.*?)\)", query) for label in labels.split(", ")}
    matched = dict(re.findall(r'(\w+)[=!~]+"(.*?)"', matchers))
    own = {*family._labelnames, *(["le"] if name.endswith("_bucket") else [])}
    assert grouped_by | set(matched) <= own | OUR_LABELS
    if "le" in matched:
        assert matched["le"] in map(str, family._upper_bounds)


def test_the_alert_on_failures_spares_just_the_callers_own():
    (spared,) = re.findall(r'reason!~"(.*?)"', " ".join(matchers for _, _, matchers in READ))
    assert {reason for reason in utils.FAILURE_REASONS if not re.fullmatch(spared, reason)} == {
        "stage_error",
        "unknown",
    }
