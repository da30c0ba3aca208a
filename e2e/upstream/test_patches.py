"""The launcher's patches against the release that they correct. A test that fails here says that one can go."""

from contextlib import closing, contextmanager
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import psutil
import pytest
import torch
from mooncake.store import SoftPinAction
from vllm.exceptions import VLLMValidationError
from vllm_omni.data_entry_keys import MetaStruct, OmniPayloadStruct
from vllm_omni.distributed.omni_connectors import ConnectorSpec, OmniConnectorFactory
from vllm_omni.distributed.omni_connectors.connectors import mooncake_store_connector
from vllm_omni.distributed.omni_connectors.connectors.nixl_connector import NixlConnector
from vllm_omni.distributed.omni_connectors.model_runner import omni_connector_runtime as runtime
from vllm_omni.engine.stage_init_utils import get_stage_connector_spec

from e2e.upstream.oracle import rendered, start
from tts_operator.launcher import plugins, tts_patches


def test_they_are_for_this_release():
    assert version("vllm-omni").startswith(plugins.PATCHED_RELEASE), "check each patch against the new release"


@pytest.mark.parametrize(
    ("spec", "patched"),
    [
        ({"topology": "Split"}, True),
        ({"topology": "Split", "hardware": "MI300X"}, True),
        ({"topology": "Split", "hardware": "Ascend310P"}, True),
        ({"topology": "Split", "modelRunner": "v2"}, False),
        ({"topology": "Split", "asyncChunk": False}, False),
        ({"modelRunner": "v1"}, False),
    ],
    ids=str,
)
def test_the_runner_loses_its_connector_only_where_the_scheduler_binds_the_port(tmp_path, spec, patched):
    talker = rendered({"model": {"variant": "qwen3-tts-1.7b-base"}, "hardware": "H100", **spec}).engines[0]
    started = start(talker, tmp_path)
    arguments = started.engine_args[0]
    connector = get_stage_connector_spec(started.transfer, 0, async_chunk=arguments["async_chunk"])
    config = SimpleNamespace(**arguments | {"stage_connector_config": connector})
    assert runtime._should_create_payload_connector(config), "upstream no longer needs single_connector"
    with mock.patch.object(runtime, "_should_create_payload_connector", runtime._should_create_payload_connector):
        tts_patches.single_connector()
        assert runtime._should_create_payload_connector(config) != patched


@pytest.mark.parametrize(
    "module", ["mooncake_store", "mooncake_transfer_engine", "yuanrong", "yuanrong_transfer_engine"]
)
def test_these_connectors_still_have_no_stage_id(module):
    source = (files("vllm_omni.distributed.omni_connectors.connectors") / f"{module}_connector.py").read_text()
    assert "self.stage_id" not in source, "see whether connector_fields is still needed"


def test_the_store_connector_opens_only_when_patched(monkeypatch):
    spec = ConnectorSpec(name="MooncakeStoreConnector", extra={})
    monkeypatch.setattr(mooncake_store_connector, "MooncakeDistributedStore", lambda: mock.Mock(setup=lambda *_: 0))
    monkeypatch.setattr(OmniConnectorFactory, "create_connector", OmniConnectorFactory.create_connector)
    with pytest.raises(ValueError, match="with_soft_pin"):
        OmniConnectorFactory.create_connector(spec)
    tts_patches.mooncake_pin()
    assert OmniConnectorFactory.create_connector(spec).pin.soft_pin_action == SoftPinAction.ENABLE


def test_upstream_still_takes_its_own_validation_errors_for_failures():
    """Its speech handler answers 400 to a ValueError alone."""
    assert not issubclass(VLLMValidationError, ValueError), "see whether request_checks is still needed"


@contextmanager
def nixl_on_loopback(monkeypatch):
    """A function that gives a chunk as the codec receives it."""
    monkeypatch.setenv("UCX_TLS", "tcp")
    monkeypatch.setenv("UCX_NET_DEVICES", "lo")
    sender = NixlConnector({"role": "sender", "host": "127.0.0.1", "zmq_port": 0})
    receiver = NixlConnector({"role": "receiver", "sender_host": "127.0.0.1", "metadata_query_timeout_ms": 5000})
    with closing(sender), closing(receiver):
        yield lambda key, chunk: receiver.get("0", "1", key, sender.put("0", "1", key, chunk)[2])[0]


def test_a_last_chunk_without_codes_has_none_for_them_unless_patched(monkeypatch):
    chunk = OmniPayloadStruct(meta=MetaStruct(finished=torch.tensor(True)))
    monkeypatch.setattr(NixlConnector, "put", NixlConnector.put)
    with nixl_on_loopback(monkeypatch) as carry:
        assert carry("upstream", chunk).get("codes", {}) is None, "upstream no longer needs nixl_last_chunk"
        tts_patches.nixl_last_chunk()
        assert carry("patched", chunk) == {"meta": {"finished": torch.tensor(True)}}


def connections_after_chunks(monkeypatch, count):
    """The chunks have many sizes, so that the sender's addresses are reused."""
    before = len(psutil.Process().net_connections("tcp"))
    with nixl_on_loopback(monkeypatch) as carry:
        for number in range(count):
            codes = torch.arange(16 * (1 + number * 7 % 25)) + number
            assert torch.equal(carry(str(number), {"codes": codes})["codes"], codes)
        return len(psutil.Process().net_connections("tcp")) - before


def test_upstream_leaves_connections_open_for_each_chunk(monkeypatch):
    assert connections_after_chunks(monkeypatch, 50) > 200, "upstream no longer needs nixl_connections"


@pytest.mark.skipif(Path("/dev/infiniband").exists(), reason="the patch is for pods without RDMA")
def test_patched_it_does_not_and_every_chunk_arrives(monkeypatch):
    monkeypatch.setattr(NixlConnector, "__init__", NixlConnector.__init__)
    monkeypatch.setattr(tts_patches, "_CHUNKS_PER_CONNECTION", 200)
    tts_patches.nixl_connections()
    assert connections_after_chunks(monkeypatch, 500) < 100
