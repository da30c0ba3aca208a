"""The connectors between stages, and the model runner that can drive them."""

import re
from dataclasses import dataclass
from itertools import pairwise

from tts_operator.api import labels
from tts_operator.api.base import Json
from tts_operator.api.spec import ConnectorSpec, Runner, Spec
from tts_operator.api.wording import either, field_path, quote
from tts_operator.catalog.engine import EngineFacts, Transport
from tts_operator.catalog.recipe import Recipe
from tts_operator.catalog.rules import KeySet
from tts_operator.resolve import ports
from tts_operator.resolve.findings import Findings
from tts_operator.resolve.keys import KeyChecker, without
from tts_operator.resolve.stages import Stage

_TOO_LONG = "a Split replica and a network connector join two stages, and it has more"
_EXTENDED_RESOURCE = re.compile(r"[a-z0-9]([-a-z0-9.]{0,200}[a-z0-9])?/[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", re.ASCII)


@dataclass(frozen=True)
class Link:
    transport: Transport
    extra: Json
    resources: dict[str, int]

    @property
    def transfer_port(self) -> int | None:
        return int(self.extra["zmq_port"]) if self.transport.reach == "peer" else None


def connector_keys(
    recipe: Recipe, transport: Transport, engine: EngineFacts, allowed: list[str], *, chunked: bool
) -> KeySet:
    # A plugin's pipeline may read a key that none of the engine's own does.
    read = {*recipe.chunks.rules, *(() if recipe.pipeline in engine.pipelines else allowed)}
    dead = [key for key in engine.connector_keys.dead if key not in read]
    dead += recipe.chunks.dead_when_chunked if chunked else []
    keys = engine.connector_keys.plus(transport.keys)
    return keys.model_copy(update={"rules": keys.rules | recipe.chunks.rules, "dead": dead + transport.keys.dead})


def plan_links(spec: Spec, recipe: Recipe, stages: list[Stage], engine: EngineFacts, findings: Findings) -> list[Link]:
    """One from each stage to the next, so none for a pipeline of one stage."""
    pairs = list(pairwise(stage for stage in stages if not stage.aligns))
    if not pairs:
        _refuse_joining(spec, recipe, findings)
        return []
    _check_chunking(spec, recipe, findings)
    one_pod = recipe.one_pod_only or (_TOO_LONG if len(pairs) > 1 else None)
    links = []
    for (sender, receiver), (given, where) in zip(pairs, _given(spec, recipe, stages[0], findings), strict=True):
        transport = engine.connectors[given.type]
        chunked = recipe.chunks.used(spec.async_chunk)
        keys = connector_keys(recipe, transport, engine, spec.allow_unknown_keys, chunked=chunked)
        own = KeyChecker(findings, spec.allow_unknown_keys).accepted(given.extra, keys, f"{where}.extra")
        defaults = recipe.chunks.defaults(own, given.unset) if chunked else recipe.chunks.settings
        extra = without(defaults, given.unset, where, findings) | transport.defaults | own
        links.append(link := Link(transport, extra, given.resources))
        if one_pod and (spec.topology == "Split" or transport.reach != "pod"):
            blamed = "spec.topology" if spec.topology == "Split" else f"{where}.type"
            fix = "use topology Colocated and a SharedMemory connector"
            findings.refuse(blamed, f"{recipe.name} stays in one pod: {one_pod}", fix)
            continue
        _check_platforms(given, sender, receiver, recipe, engine, f"{where}.type", findings)
        _check_reach(spec, link, where, findings)
        _check_extra(given, link, keys, where, findings)
        _check_resources(link, stages, where, findings)
        if transport.reach == "peer":
            _check_port(extra.setdefault("zmq_port", ports.TRANSFER), stages, where, findings)
    if recipe.chunks.slot_for_each_stream:
        _check_slots(*pairs[-1], findings)
    return links


def choose_runner(spec: Spec, recipe: Recipe, stages: list[Stage], links: list[Link], findings: Findings) -> Runner:
    usable = [runner for runner in recipe.runners if all(runner in stage.hardware.runners for stage in stages)]
    usable = usable or ["v1"]
    peer, aligned = any(link.transport.reach == "peer" for link in links), stages[-1].aligns
    if spec.model_runner is None:
        # Only v1 learns a peer's address from each request, or handles a pooling stage such as the aligner.
        return "v1" if (peer or aligned) and "v1" in usable else usable[0]
    if spec.model_runner not in usable:
        cause = f"{recipe.name} does not run on {spec.model_runner} with this hardware"
        findings.refuse("spec.modelRunner", cause, f"use {either(usable)}")
    elif spec.model_runner == "v2" and peer and stages[0].copies > 1:
        findings.refuse("spec.modelRunner", "on v2 a codec reads from one talker only", "use v1")
    elif spec.model_runner == "v2" and aligned:
        findings.warn("spec.modelRunner", "upstream handles the aligner's output in v1 alone", "use v1")
    return spec.model_runner


def _refuse_joining(spec: Spec, recipe: Recipe, findings: Findings) -> None:
    cause = f"{recipe.name} has one stage"
    if spec.topology == "Split":
        findings.refuse("spec.topology", f"{cause}, so there is nothing to split", "use Colocated")
    if spec.connectors:
        findings.refuse("spec.connectors", f"{cause}, so there is nothing to join", "remove it")
    if spec.async_chunk:
        findings.refuse("spec.asyncChunk", f"{cause}, so the engine would turn it off", "remove it")


def _given(spec: Spec, recipe: Recipe, first: Stage, findings: Findings) -> list[tuple[ConnectorSpec, str]]:
    """For each stage but the last: its connector, and the field that sets it or would."""
    ends = list(pairwise(recipe.chain))
    found: dict[tuple[str, str], tuple[ConnectorSpec, str]] = {}
    for index, connector in enumerate(spec.connectors):
        where, own = f"spec.connectors[{index}]", (connector.from_, connector.to)
        if own not in ends:
            fix = f"join {either(f'{sender} to {receiver}' for sender, receiver in ends)}"
            fix += "; an aligner gets its audio from the API server" if recipe.aligner in own else ""
            findings.refuse(where, f"no connector carries anything from {connector.from_} to {connector.to}", fix)
        elif own in found:
            findings.refuse(where, f"{connector.from_} and {connector.to} are joined already", "keep one connector")
        else:
            found[own] = connector, where
    default = first.hardware.connector if spec.topology == "Split" else "SharedMemory"
    for sender, receiver in ends:
        connector = ConnectorSpec.model_construct(from_=sender, to=receiver, type=default)
        found.setdefault((sender, receiver), (connector, f"spec.connectors[{len(found)}]"))
    return [found[it] for it in ends]


def _check_platforms(
    given: ConnectorSpec,
    sender: Stage,
    receiver: Stage,
    recipe: Recipe,
    engine: EngineFacts,
    where: str,
    findings: Findings,
) -> None:
    platforms = {sender.hardware.platform, receiver.hardware.platform}
    # Peer-to-peer connectors use one vendor's transfer library. A store works across vendors.
    able = [
        name
        for name, transport in engine.connectors.items()
        if platforms <= set(transport.platforms) and (len(platforms) == 1 or transport.reach == "store")
        if recipe.connectors is None or name in recipe.connectors
    ]
    if given.type not in able and given.type != "SharedMemory":
        choices = [name for name in able if sender.role == "engine" or name != "SharedMemory"]
        ends = f"a {sender.name} on {sender.hardware.name} to a {receiver.name} on {receiver.hardware.name}"
        findings.refuse(
            where,
            f"{given.type} cannot join {ends}" + (f" for {recipe.name}" if recipe.connectors else ""),
            f"use {either(choices)}, or other hardware" if choices else "use one vendor's hardware for both",
        )


def _check_chunking(spec: Spec, recipe: Recipe, findings: Findings) -> None:
    if spec.async_chunk is False and recipe.chunks.required:
        findings.refuse("spec.asyncChunk", f"{recipe.name} needs chunks: {recipe.chunks.required}", "remove it")
    if spec.async_chunk and recipe.chunks.unsupported:
        findings.refuse("spec.asyncChunk", f"{recipe.name} has no chunks: {recipe.chunks.unsupported}", "remove it")


def _check_slots(sender: Stage, receiver: Stage, findings: Findings) -> None:
    streams, slots = (it.settings.get("max_num_seqs", 0) * (it.spec.replicas or 1) for it in (sender, receiver))
    if 0 < slots < streams:
        cause = f"the {sender.name} runs {streams} streams and the {receiver.name} only {slots}"
        fix = f"raise it, or lower the {sender.name}'s"
        findings.warn(receiver.field_of("max_num_seqs"), f"{cause}, so the others wait with no audio", fix)


def _check_reach(spec: Spec, link: Link, where: str, findings: Findings) -> None:
    transport = link.transport
    if spec.topology == "Split" and transport.reach == "pod":
        fix = "use a network connector, or topology Colocated"
        findings.refuse(f"{where}.type", "SharedMemory cannot join two pods", fix)
    for key, value in transport.one_pod_when.items():
        if link.extra.get(key) != value:
            continue
        if spec.topology == "Split":
            fix = "remove it, or use topology Colocated"
            findings.refuse(f"{where}.extra.{key}", f"{value} joins only cards of one pod on one node", fix)
        for other, needed in transport.needs_when_in_one_pod.items():
            if link.extra.setdefault(other, needed) != needed:
                findings.refuse(f"{where}.extra.{other}", f"{value} cannot use it", f"use {needed}")
    if transport.risk:
        findings.warn(f"{where}.type", transport.risk, "prefer a peer-to-peer connector")


def _check_extra(given: ConnectorSpec, link: Link, keys: KeySet, where: str, findings: Findings) -> None:
    for key, example in link.transport.required.items():
        if key not in given.extra:
            cause = f"{given.type} needs its server's address"
            findings.refuse(f"{where}.extra.{key}", cause, f"add it, such as {example}")
    for key, value in link.extra.items():
        rule = keys.rules.get(key)
        if isinstance(value, str) and "$" in value:
            cause = "connectors expand $NAME, so the value would be changed"
            findings.refuse(f"{where}.extra.{field_path([key])}", cause, "write the value itself")
        elif rule and rule.at_most and value > link.extra.get(rule.at_most, value):
            cause = f"{value} is more than {rule.at_most}, so the engine would replace it"
            findings.refuse(f"{where}.extra.{key}", cause, f"use at most {link.extra[rule.at_most]}")


def _check_resources(link: Link, stages: list[Stage], where: str, findings: Findings) -> None:
    for name in link.resources:
        if not _EXTENDED_RESOURCE.fullmatch(name) or "kubernetes.io/" in name:
            cause = f"{quote(name)} is not an extended resource"
            findings.refuse(f"{where}.resources", cause, "use your device plugin's name, such as rdma/hca")
        elif any(name in (stage.hardware.resource, stage.device.resource) for stage in stages):
            findings.refuse(f"{where}.resources", f"the stages decide the count of {name}", "remove it")
    if not link.resources and any(link.extra.get(key) == on for key, on in link.transport.rdma_when.items()):
        fix = "name your device plugin's resource, such as `rdma/hca: 1`"
        findings.warn(f"{where}.resources", "this transport needs RDMA and the pods request none", fix)


def _check_port(port: int, stages: list[Stage], where: str, findings: Findings) -> None:
    where = f"{where}.extra.zmq_port"
    replicas = max(stage.spec.replicas or 1 for stage in stages[:2])
    # A restarted codec pod takes a new id, so a Split replica needs some to spare.
    ids = replicas if stages[0].role == "engine" else replicas + 1
    taken = {labels.API_PORT, labels.PROBE_PORT, ports.MASTER}
    if ports.replica_ids(port) < ids:
        cause = f"each replica id moves the port up by {ports.REPLICA_STRIDE}, and id {ids - 1} would pass 65535"
        findings.refuse(where, cause, f"use a lower port, such as {ports.TRANSFER}")
    elif clash := taken & ports.sender_ports(port, stages[0].copies, stages[0].width):
        findings.refuse(where, f"the pod uses port {min(clash)} already", f"use another, such as {ports.TRANSFER}")
