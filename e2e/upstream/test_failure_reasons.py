import re

from vllm_omni.metrics.utils import FAILURE_REASONS

from e2e.tooling import queries


def test_the_alert_on_failures_spares_just_the_callers_own():
    selectors = queries.selectors(" ".join(queries.all_queries()), "vllm_omni:")
    (spared,) = re.findall(r'reason!~"(.*?)"', " ".join(matchers for _, matchers in selectors))
    assert {reason for reason in FAILURE_REASONS if not re.fullmatch(spared, reason)} == {"stage_error", "unknown"}
