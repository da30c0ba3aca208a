"""Follows the routes and the pods on a cluster.

The operator writes only the routes. A model's pods are the ready endpoints of its own Service, which selects none but
verified revisions, so pods come and go with the operator stopped. With the API server stopped, the last view stands.
"""

import asyncio
import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tts_operator.api import labels
from tts_operator.api.base import Json
from tts_operator.api.routes import ROUTES_KEY, Routes, routes_name
from tts_operator.cluster.client import REQUEST_ERRORS, Client
from tts_operator.cluster.kinds import CONFIG_MAP, Kind
from tts_operator.gateway.directory import Endpoint
from tts_operator.gateway.process import Update

log = logging.getLogger(__name__)

ENDPOINT_SLICE = Kind("discovery.k8s.io/v1", "EndpointSlice", "endpointslices")
_SERVICE_NAME = "kubernetes.io/service-name"
_RETRY_SECONDS = 1


def endpoints_of(routes: Routes, slices: Iterable[Json]) -> list[Endpoint]:
    revisions = {model.name: [it.name for it in model.revisions] for model in routes.models}
    found = {}
    for service, host, endpoint in _addresses(slices):
        pod, conditions = endpoint.get("targetRef", {}).get("name", ""), endpoint.get("conditions", {})
        revision = next((it for it in revisions.get(service, []) if pod.startswith(f"{service}-{it}-")), None)
        if revision and conditions.get("ready") and not conditions.get("terminating"):
            url, ready_url = f"http://{host}:{labels.API_PORT}", f"http://{host}:{labels.PROBE_PORT}/ready"
            found[pod] = Endpoint(name=pod, model=service, revision=revision, url=url, ready_url=ready_url)
    return list(found.values())


def peers_of(gateway: str, slices: Iterable[Json]) -> list[str]:
    """Ready or not: one that is draining still has requests on the pods."""
    hosts = {
        endpoint.get("targetRef", {}).get("name", host): host
        for service, host, endpoint in _addresses(slices)
        if service == gateway
    }
    return [f"{host}:{labels.PROBE_PORT}" for host in hosts.values()]


def _addresses(slices: Iterable[Json]) -> Iterator[tuple[str, str, Json]]:
    """IPv4 last, so that every replica calls a pod that has both kinds of address by the same one."""
    for it in sorted(slices, key=lambda it: it["addressType"] == "IPv4"):
        for endpoint in it.get("endpoints") or []:
            address = endpoint["addresses"][0]
            host = f"[{address}]" if ":" in address else address
            yield it["metadata"]["labels"].get(_SERVICE_NAME, ""), host, endpoint


class Discovery:
    def __init__(self, namespace: str, name: str, saved: Path, kubeconfig: str | None = None) -> None:
        self._namespace, self._name, self._saved, self._kubeconfig = namespace, name, saved, kubeconfig
        self._objects: dict[str, Sequence[Json]] = {}
        self._routes: Routes | None = None

    async def follow(self, update: Update) -> None:
        with suppress(OSError, ValueError):
            self._objects = json.loads(self._saved.read_bytes())
        self._apply(update)
        async with await Client.connect(self._kubeconfig) as client, asyncio.TaskGroup() as group:
            group.create_task(
                self._watch(client, update, CONFIG_MAP, fields=f"metadata.name={routes_name(self._name)}")
            )
            group.create_task(self._watch(client, update, ENDPOINT_SLICE, f"{labels.MANAGED_BY}={labels.MANAGER}"))

    async def _watch(self, client: Client, update: Update, kind: Kind, selector: str = "", fields: str = "") -> None:
        failing = False
        while True:
            try:
                async for objects in client.follow(kind, self._namespace, selector, fields=fields):
                    failing = False
                    # The operator puts a deleted ConfigMap back, and the last routes serve until then.
                    if objects != self._objects.get(kind.plural) and (objects or kind is ENDPOINT_SLICE):
                        self._objects[kind.plural] = objects
                        self._apply(update)
                        self._save()
            except (*REQUEST_ERRORS, ValueError) as error:
                if not failing:
                    log.warning("Cannot watch %s, so the last view stands: %r", kind.plural, error)
                failing = True
            await asyncio.sleep(_RETRY_SECONDS if failing else 0.1)

    def _apply(self, update: Update) -> None:
        for config_map in self._objects.get(CONFIG_MAP.plural, []):
            try:
                self._routes = Routes.model_validate_json(config_map["data"][ROUTES_KEY], extra="ignore")
            except (KeyError, ValueError) as error:
                log.error("The routes cannot be read, so the last ones stand: %s", error)
        slices = self._objects.get(ENDPOINT_SLICE.plural)
        if self._routes and slices is not None:
            update(self._routes, endpoints_of(self._routes, slices), peers_of(self._name, slices))

    def _save(self) -> None:
        try:
            partial = self._saved.with_suffix(".partial")
            partial.write_text(json.dumps(self._objects))
            partial.replace(self._saved)
        except OSError as error:
            log.warning("Cannot save the view for a restart: %s", error)
