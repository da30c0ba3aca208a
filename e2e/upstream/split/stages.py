"""What a head and a worker do on the network, in upstream's own code. Each function runs inside a Pod."""

import logging
import os
import time
from logging.handlers import BufferingHandler
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import psutil
import torch
import zmq
from vllm_omni.data_entry_keys import CodesStruct, MetaStruct, OmniPayloadStruct
from vllm_omni.distributed.omni_connectors.transfer_adapter.chunk_transfer_adapter import OmniChunkTransferAdapter
from vllm_omni.distributed.omni_coordinator import (
    OmniCoordClientForHub,
    OmniCoordClientForStage,
    OmniCoordinatorRuntime,
)
from vllm_omni.engine.stage_engine_core_client import StageEngineCoreClient
from vllm_omni.engine.stage_engine_startup import OmniMasterServer, register_stage_with_omni_master
from vllm_omni.engine.stage_init_utils import get_stage_connector_spec

from e2e.upstream.oracle import start_command
from tts_operator.resolve.result import DEPLOY_CONFIG_PATH, Engine, Variable

PATIENCE_SECONDS = 30
CHUNK_KEY = "speech-1_0_0"


def read_command(pod: SimpleNamespace, engine: Engine, folder: Path) -> None:
    deploy_file = folder / "deploy.yaml"
    deploy_file.write_text(engine.deploy_config, encoding="utf-8")
    argv = [os.environ[word[2:-1]] if isinstance(word, Variable) else word for word in engine.argv]
    argv[argv.index(DEPLOY_CONFIG_PATH)] = str(deploy_file)
    started = start_command(argv, engine.platform, folder)
    pod.args, pod.stages, pod.transfer = started.args, started.stages, started.transfer


def start_head(pod: SimpleNamespace) -> None:
    args = pod.args
    pod.coordinator = OmniCoordinatorRuntime(
        host=args.omni_master_address, heartbeat_timeout=args.omni_heartbeat_timeout
    )
    pod.joined_late, pod.sockets = [], []
    pod.master = OmniMasterServer(
        master_address=args.omni_master_address,
        master_port=args.omni_master_port,
        stage_ids=[stage.stage_id for stage in pod.stages],
        coordinator_router_address=pod.coordinator.router_address,
        on_register=lambda stage, replica, allocation: pod.joined_late.append(replica),
        head_local_replicas={args.stage_id: [0]},
    )
    pod.log = BufferingHandler(capacity=10_000)
    logging.getLogger(OmniMasterServer.__module__).addHandler(pod.log)
    pod.master.start()
    pod.hub = OmniCoordClientForHub(pod.coordinator.pub_address)
    _bind(pod, args.stage_id, 0).close()


def attach(pod: SimpleNamespace, replica_id: int) -> tuple[str, bool]:
    """Takes a registered worker's handshake. Returns the host that it reported, and whether it came late."""
    with _bind(pod, 1, replica_id) as handshake:
        if not handshake.poll(PATIENCE_SECONDS * 1000):
            raise TimeoutError(f"No handshake from replica {replica_id}")
    return pod.master.get_replica_host(1, replica_id), replica_id in pod.joined_late


def _bind(pod: SimpleNamespace, stage_id: int, replica_id: int) -> Any:
    """Binds a replica's three ports and returns the handshake's socket, the only one that is closed again."""
    route = pod.master.get_allocation(stage_id, replica_id)
    pod.master.release_route_port_reservations(stage_id, replica_id)
    for address in (route.input_bind_address, route.output_bind_address, route.handshake_bind_address):
        pod.sockets.append(zmq.Context.instance().socket(zmq.ROUTER))
        pod.sockets[-1].bind(address)
    return pod.sockets.pop()


def live_workers(pod: SimpleNamespace) -> set[str]:
    """The input addresses of the workers that the coordinator holds to be up."""
    return {replica.input_addr for replica in pod.hub.get_replicas_for_stage(1).replicas if replica.status == "up"}


def crashes(pod: SimpleNamespace) -> list[str]:
    """What has ended the registration server's thread. Upstream only logs it."""
    return [str(record.exc_info[1]) for record in pod.log.buffer if record.exc_info]


def listening_ports(_: SimpleNamespace) -> set[int]:
    sockets = psutil.Process().net_connections("tcp")
    return {socket.laddr.port for socket in sockets if socket.status == "LISTEN" and socket.laddr.ip != "127.0.0.1"}


def join(pod: SimpleNamespace) -> Any:
    args = pod.args
    grant = register_stage_with_omni_master(
        omni_master_address=args.omni_master_address,
        omni_master_port=args.omni_master_port,
        omni_stage_id=args.stage_id,
        replica_id=None,
        replica_bind_address=args.omni_replica_address,
    )
    pod.handshake = zmq.Context.instance().socket(zmq.DEALER)
    pod.handshake.connect(grant.handshake_address)
    pod.handshake.send(b"HELLO")
    pod.heartbeats = OmniCoordClientForStage(
        grant.coordinator_router_address, grant.input_address, grant.output_address, args.stage_id
    )
    return grant


def open_connector(pod: SimpleNamespace, replica_id: int) -> None:
    os.environ["VLLM_OMNI_REPLICA_ID"] = str(replica_id)
    spec = get_stage_connector_spec(pod.transfer, pod.args.stage_id, async_chunk=True)
    pod.model_config = SimpleNamespace(stage_id=pod.args.stage_id, stage_connector_config=spec)
    pod.connector = OmniChunkTransferAdapter.create_connector(pod.model_config)


def send_chunk(pod: SimpleNamespace, codes: list[int]) -> dict[str, Any] | None:
    """Returns where the head would tell a codec on the v1 runner to find the chunk."""
    meta = MetaStruct(finished=torch.tensor(False))
    sent, _, _ = pod.connector.put(
        "0", "1", CHUNK_KEY, OmniPayloadStruct(codes=CodesStruct(audio=torch.tensor(codes)), meta=meta)
    )
    if not sent:
        raise RuntimeError("The connector did not take the chunk")
    client = object.__new__(StageEngineCoreClient)
    client.vllm_config, client.stage_id, client.replica_id = SimpleNamespace(model_config=pod.model_config), 0, 0
    sender = client._build_payload_sender_info()
    return sender and {"source_host": sender["host"], "source_port": sender["zmq_port"]}


def receive_chunk(pod: SimpleNamespace, source: dict[str, Any] | None) -> list[int]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (received := pod.connector.get("0", "1", CHUNK_KEY, source)) is None:
        if time.monotonic() > deadline:
            raise TimeoutError("The chunk never arrived")
        time.sleep(0.05)
    return list(received[0]["codes"]["audio"].tolist())
