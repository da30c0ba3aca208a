"""Clusters that do not serve ResourceClaimTemplates or TTSGateways, or do not let the operator list them."""

from datetime import datetime

import pytest

from tests.rollout.memory_api import MemoryApi
from tts_operator.cluster import kinds
from tts_operator.controller.apply_errors import as_apply_error
from tts_operator.controller.controller import Controller
from tts_operator.controller.metrics import Metrics
from tts_operator.errors import ApiError, ApplyError


def controller(refused, status):
    def refuse(kind):
        if kind is refused:
            raise ApiError(status, "no")

    api = MemoryApi(datetime.now)
    api.before_read = refuse
    return Controller(api, Metrics(), None, None, namespaces=["speech"], max_trials=1)


@pytest.mark.parametrize(("status", "watched"), [(404, True), (403, False)])
@pytest.mark.parametrize("kind", [kinds.CLAIM_TEMPLATE, kinds.GATEWAY, *kinds.GATEWAY_ONLY], ids=lambda it: it.name)
async def test_the_operator_starts_without_them(kind, status, watched):
    subject = controller(kind, status)
    await subject.load()
    # kopf leaves out a kind that is not served, but ends on one that is forbidden.
    assert (kind in subject.watched, kinds.JOB in subject.watched) == (watched, True)


@pytest.mark.parametrize("status", [403, 404])
async def test_but_not_without_any_other_kind(status):
    with pytest.raises(ApiError):
        await controller(kinds.JOB, status).load()


def test_a_claim_on_an_older_cluster_names_the_release_that_it_needs():
    with pytest.raises(ApplyError, match=r"needs Kubernetes 1\.34"), as_apply_error(kinds.CLAIM_TEMPLATE.name, "a"):
        raise ApiError(404, "the server could not find the requested resource")
