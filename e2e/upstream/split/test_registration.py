from urllib.parse import urlsplit

from e2e.speech.client import wait_until
from e2e.upstream.oracle import rendered
from e2e.upstream.split import stages

SPEC = {"model": {"variant": "qwen3-tts-1.7b-customvoice"}, "hardware": "H100", "topology": "Split"}


def test_workers_join_their_head_on_ports_that_the_network_policy_keeps_private(start_pod):
    resolved = rendered(SPEC)
    talker, codec = resolved.engines
    head = start_pod(talker)
    workers = [start_pod(codec, head) for _ in range(4)]
    grants = []
    for number, worker in enumerate(workers):
        worker.begin(stages.join)
        if number == 0:  # A codec pod may well be up before its talker.
            head.call(stages.start_head)
        grants.append(worker.result())
        assert grants[-1].replica_id == number
        assert head.call(stages.attach, number) == (worker.address, number > 0)

    fields = ("handshake_address", "input_address", "output_address", "coordinator_router_address")
    addresses = {urlsplit(getattr(grant, field)) for grant in grants for field in fields}
    assert len(addresses) == 3 * len(workers) + 1
    assert {address.hostname for address in addresses} == {head.address}
    master_port = int(talker.argv[talker.argv.index("--omni-master-port") + 1])
    for port in [master_port, *(address.port for address in addresses)]:
        assert any(first <= port <= last for first, last in resolved.private_ports), port
    wait_until(lambda: head.call(stages.live_workers) == {grant.input_address for grant in grants})


def test_pinning_the_ports_with_vllm_port_would_shut_late_joiners_out(start_pod):
    """Upstream keeps finding the closed handshake ports, will not hand them out twice, and gives up."""
    talker, codec = rendered(SPEC).engines
    assert "VLLM_PORT" not in talker.env
    head = start_pod(talker, VLLM_PORT="27000")
    head.call(stages.start_head)
    start_pod(codec, head).call(stages.join)
    head.call(stages.attach, 0)

    start_pod(codec, head).begin(stages.join)
    wait_until(lambda: head.call(stages.crashes))
    assert "Could not allocate 3 unique open ports" in head.call(stages.crashes)[0]
