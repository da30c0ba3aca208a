"""Corrections to vLLM-Omni 0.30, which every process of the engine loads as a vLLM plugin.

No configuration avoids these faults. `e2e/upstream/test_patches.py` says when upstream no longer has one.
"""

import functools
import itertools
import sys
from pathlib import Path
from typing import Any

_CHUNKS_PER_CONNECTION = 10_000


def single_connector() -> None:
    """Lets a talker on the v1 runner send chunks over a peer-to-peer connector.

    Its scheduler sends them, yet its runner opens a connector too, and the second to bind the port fails. A
    codec's runner has no use for one either, and each would keep a core or a memory pool.
    """
    from vllm_omni.distributed.omni_connectors.model_runner import omni_connector_runtime as runtime
    from vllm_omni.distributed.omni_connectors.utils.config import TRANSFER_ENGINE_CONNECTOR_NAMES

    upstream = runtime._should_create_payload_connector

    def runner_needs_connector(config: Any) -> bool:
        peer = (getattr(config, "stage_connector_config", None) or {}).get("name") in TRANSFER_ENGINE_CONNECTOR_NAMES
        return not (peer and config.async_chunk and not config.use_v2_model_runner) and upstream(config)

    runtime._should_create_payload_connector = runner_needs_connector


def connector_fields() -> None:
    """Gives every connector the two fields that a scheduler reads. Mooncake's and Yuanrong's lack one or both."""
    from vllm_omni.distributed.omni_connectors.factory import OmniConnectorFactory

    upstream = OmniConnectorFactory.create_connector

    def create_connector(spec: Any) -> Any:
        connector = upstream(spec)
        vars(connector).setdefault("stage_id", spec.extra.get("stage_id", 0))
        vars(connector).setdefault("config", spec.extra)
        return connector

    OmniConnectorFactory.create_connector = staticmethod(create_connector)


def mooncake_pin() -> None:
    """Lets the store connector open with Mooncake 0.3.13, which renamed the option that pins a chunk."""
    from vllm_omni.distributed.omni_connectors.factory import OmniConnectorFactory

    upstream = OmniConnectorFactory.create_connector

    def create_connector(spec: Any) -> Any:
        if spec.name == "MooncakeStoreConnector":
            from mooncake import store

            if not hasattr(store.ReplicateConfig, "with_soft_pin"):
                store.ReplicateConfig.with_soft_pin = property(
                    fset=lambda self, _: setattr(self, "soft_pin_action", store.SoftPinAction.ENABLE)
                )
        return upstream(spec)

    OmniConnectorFactory.create_connector = staticmethod(create_connector)


def nixl_connections() -> None:
    """Keeps a codec's connections to its talker from one chunk to the next.

    Upstream connects anew for each chunk and UCX closes none, so both ends run out of sockets. Reconnecting also drops
    the talker's old memory keys, which is rarely needed over TCP, and always with RDMA: that is left as it is.
    """
    if Path("/dev/infiniband").exists():
        return
    from vllm_omni.distributed.omni_connectors.connectors.nixl_connector import NixlConnector

    upstream = NixlConnector.__init__

    def init(self: Any, config: dict[str, Any]) -> None:
        upstream(self, config)
        disconnect, chunks, errors = self._agent.remove_remote_agent, itertools.count(1), 0

        def disconnect_rarely(talker: str) -> None:
            nonlocal errors
            if next(chunks) % _CHUNKS_PER_CONNECTION == 0 or self._metrics["errors"] != errors:
                errors = self._metrics["errors"]
                disconnect(talker)

        self._agent.remove_remote_agent = disconnect_rarely

    NixlConnector.__init__ = init


def nixl_last_chunk() -> None:
    """Lets a last chunk with no codes end its request.

    Nixl alone sends a chunk's unset fields, as None. The codec fails on that, and then waits until it times out.
    """
    from vllm_omni.data_entry_keys import OmniPayloadStruct, to_dict
    from vllm_omni.distributed.omni_connectors.connectors.nixl_connector import NixlConnector

    upstream = NixlConnector.put

    def put(self: Any, from_stage: str, to_stage: str, put_key: str, data: Any) -> Any:
        return upstream(
            self, from_stage, to_stage, put_key, to_dict(data) if isinstance(data, OmniPayloadStruct) else data
        )

    NixlConnector.put = put


def request_checks() -> None:
    """Answers 400 to speech requests that the engine cannot take.

    Upstream finds them only after a stream's 200 has gone out, and counts them as failures of the engine.
    """
    if not (serving := sys.modules.get("vllm_omni.entrypoints.openai.serving_speech")):
        return  # A stage's process.
    from vllm_omni.entrypoints.async_omni import AsyncOmni

    prepare, generate = serving.OmniOpenAIServingSpeech._prepare_speech_generation, AsyncOmni.generate

    @functools.wraps(prepare)
    async def checked_prepare(self: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
        _check_fields(request.model_dump())
        return await prepare(self, request, *args, **kwargs)

    @functools.wraps(generate)
    def checked_generate(self: Any, *args: Any, **kwargs: Any) -> Any:
        if str(kwargs.get("request_id")).startswith("speech-"):
            _check_prompt(kwargs["prompt"], kwargs["sampling_params_list"][0], self.model_config)
        return generate(self, *args, **kwargs)

    serving.OmniOpenAIServingSpeech._prepare_speech_generation, AsyncOmni.generate = checked_prepare, checked_generate


def _check_fields(request: dict[str, Any]) -> None:
    """What cannot be encoded for a stage would end the orchestrator, and every caller's request with it."""
    from msgspec import msgpack

    for field, value in request.items():
        try:
            msgpack.encode(value)
        except UnicodeError as error:
            raise ValueError(f"{field} is not valid Unicode: it holds half of a surrogate pair.") from error
        except OverflowError as error:
            raise ValueError(f"{field} holds a number that is too large.") from error


def _check_prompt(prompt: Any, sampling: Any, model_config: Any) -> None:
    from vllm import SamplingParams
    from vllm.exceptions import VLLMClientError

    if not isinstance(sampling, SamplingParams):
        return  # A diffusion model.
    length, limit = len(prompt.get("prompt_token_ids") or ()), model_config.max_model_len
    if length >= limit:
        raise ValueError(f"The input is too long: it takes {length} tokens, and the model's limit is {limit}.")
    try:
        sampling._verify_args()  # A request's `extra_params` are set on it unchecked.
    except (VLLMClientError, TypeError) as error:
        raise ValueError(f"Invalid extra_params: {error}") from error
