"""The file of `ttsctl gateway`: fixed backends, and no cluster."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from tts_operator.api.base import Model
from tts_operator.api.documents import MAX_BYTES, parse_documents
from tts_operator.api.fields import seconds
from tts_operator.api.gateway import ClientLimits, Concurrency, GatewaySettings, Name
from tts_operator.api.routes import ClientRoute, ModelRoute, RevisionRoute, Routes
from tts_operator.api.wording import either, explain, field_path, quote
from tts_operator.catalog.catalog import Catalog
from tts_operator.errors import DocumentError, UnknownVariantError
from tts_operator.gateway.directory import Endpoint
from tts_operator.gateway.keys import Keys
from tts_operator.gateway.port import Address
from tts_operator.gateway.process import Settings, Update

_ADDRESS = re.compile(r"(?:\[([0-9a-fA-F:.]+)\]|([-\w.]*)):([0-9]{1,5})", re.ASCII)


def _address(text: str) -> Address:
    if not (found := _ADDRESS.fullmatch(text)) or int(found[3]) > 65535 or not _is_host(found[1] or found[2]):
        raise ValueError(f"{quote(text)} is not an address; write one such as 127.0.0.1:8080")
    return found[1] or found[2], int(found[3])


def _is_host(name: str) -> bool:
    """The resolver raises no OSError for a name with an empty or overlong part."""
    try:
        name.encode("idna")
    except UnicodeError:
        return False
    return True


def _check_address(value: object) -> object:
    _address(str(value))
    return value


def _check_url(text: str) -> str:
    """The engine's root. OpenAI's clients are given it with /v1, so that is taken too."""
    try:
        parts = urlsplit(text)
        valid = parts.scheme in ("http", "https") and parts.hostname and _is_host(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not (valid and text.isascii() and text.isprintable()) or set(text) & set(" ?#"):
        raise ValueError(f"{quote(text)} is not an engine's URL; write one such as http://127.0.0.1:8001")
    if "@" in parts.netloc:
        raise ValueError("the URL holds a user name; put the engine's key in apiKeyFile")
    if "/v1/audio" in parts.path:
        raise ValueError(f"the URL names an endpoint; write only the engine's root, {text.rpartition('/v1/audio')[0]}")
    return text.rstrip("/").removesuffix("/v1")


HostAndPort = Annotated[str, BeforeValidator(_check_address)]
FilePath = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00]+$")]


class FixedBackend(Model):
    url: Annotated[str, AfterValidator(_check_url)]
    max_concurrency: Concurrency | None = None
    weight: int = Field(1, ge=0, le=10_000)


class FixedModel(Model):
    name: Name
    variant: Name
    model_name: Name | None = None
    api_key_file: FilePath | None = None
    backends: list[FixedBackend] = Field(min_length=1, max_length=1000)


class FileClient(ClientLimits):
    keys_file: FilePath


class FixedPeers(Model):
    listen: HostAndPort
    addresses: list[HostAndPort] = Field(min_length=1, max_length=64)


class GatewayFile(GatewaySettings):
    listen: HostAndPort = "127.0.0.1:8080"
    peers: FixedPeers | None = None
    clients: list[FileClient] = Field([], max_length=1000)
    models: list[FixedModel] = Field(min_length=1, max_length=1000)


def load_settings(path: Path, catalog: Catalog) -> Settings:
    """Raises DocumentError, with a line for each mistake."""
    config = _read(path)
    mistakes = list(_mistakes(config, catalog))
    if not mistakes:
        routes, keys = _routes(config, catalog, path.parent), Keys()
        keys.load(routes)
        mistakes = keys.problems
    if mistakes:
        raise DocumentError("\n".join(mistakes))
    endpoints = [
        Endpoint(name=it.url, model=model.name, revision="", url=it.url, capacity=it.max_concurrency, weight=it.weight)
        for model in config.models
        for it in model.backends
    ]

    async def follow(update: Update) -> None:
        update(routes, endpoints, config.peers.addresses if config.peers else [])

    admin = _address(config.peers.listen) if config.peers else None
    return Settings(listen=_address(config.listen), admin=admin, public_metrics=True, settle_seconds=0, follow=follow)


def _read(path: Path) -> GatewayFile:
    try:
        with path.open("rb") as file:
            documents = parse_documents(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise DocumentError(error.strerror) from None
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise DocumentError("it must hold one map, with `models` in it")
    if documents[0].get("kind") == "TTSGateway":
        raise DocumentError("this is a manifest, for kubectl apply; ttsctl gateway takes a file with `models` in it")
    if documents[0].get("clients", []) is None:
        raise DocumentError("clients: it lists none, so anybody could call; add one, or else remove the key")
    try:
        return GatewayFile.model_validate(_without_nulls(documents[0]), by_name=False)
    except ValidationError as error:
        lines = (f"{field_path(it['loc'])}: {'; '.join(explain(it, GatewayFile))}" for it in error.errors()[:20])
        raise DocumentError("\n".join(lines)) from None


def _without_nulls(value: object) -> object:
    """A key with nothing after it counts as left out, as it does in a manifest."""
    if isinstance(value, dict):
        return {key: _without_nulls(it) for key, it in value.items() if it is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _mistakes(config: GatewayFile, catalog: Catalog) -> Iterator[str]:
    names = [model.name for model in config.models]
    lists = {"models": names, "clients": [client.name for client in config.clients]}
    for index, model in enumerate(config.models):
        lists[f"models[{index}].backends"] = [it.url for it in model.backends]
        if not any(it.weight for it in model.backends):
            yield f"models[{index}].backends: every weight is 0; give one a weight"
        try:
            if not _default_capacity(catalog, model) and not all(it.max_concurrency for it in model.backends):
                yield f"models[{index}].backends: the recipe states no capacity; give each backend a maxConcurrency"
        except UnknownVariantError as error:
            yield f"models[{index}].variant: {error}"
    for name, limit in (("idleTimeout", config.limits.idle_timeout), ("engineTimeout", config.limits.engine_timeout)):
        if not seconds(limit):
            yield f"limits.{name}: no request could end in {limit}; give 1s or more"
    for where, values in lists.items():
        yield from (f"{where}: {quote(it)} is given twice; remove one" for it, n in Counter(values).items() if n > 1)
    for alias, name in config.aliases.models.items():
        if name not in names:
            yield f"aliases.models: {quote(alias)} stands for {quote(name)}, which is no model; use {either(names)}"
        elif alias in names and alias != name:
            yield f"aliases.models: {quote(alias)} is already a model's name; remove the alias"
    for index, client in enumerate(config.clients):
        for name in client.models:
            if name not in names and name not in config.aliases.models:
                yield f"clients[{index}].models: there is no model {quote(name)}; use {either(names)}"


def _default_capacity(catalog: Catalog, model: FixedModel) -> int:
    recipe = catalog.recipe(model.variant)
    return int(recipe.stages[recipe.chain[0]].settings.get("max_num_seqs", 0))


def _in(folder: Path, path: str) -> str:
    # Path.expanduser raises for a name that only looks like a user's, such as an editor's ~keys.txt.
    return str(folder / os.path.expanduser(path))  # noqa: PTH111


def _routes(config: GatewayFile, catalog: Catalog, folder: Path) -> Routes:
    def route(model: FixedModel) -> ModelRoute:
        recipe = catalog.recipe(model.variant)
        revision = RevisionRoute(
            name="",
            model_name=model.model_name,
            capacity=_default_capacity(catalog, model),
            sample_rate=recipe.speech.sample_rate,
            channels=recipe.speech.channels,
            has_words=recipe.speech.kind != "sound",
            text_field=recipe.speech.text_field,
            voices=recipe.built_in_voices,
            api_key_file=model.api_key_file and _in(folder, model.api_key_file),
        )
        return ModelRoute(name=model.name, revisions=[revision])

    clients = [ClientRoute.model_validate(dict(it) | {"keys_file": _in(folder, it.keys_file)}) for it in config.clients]
    shared = {name: getattr(config, name) for name in GatewaySettings.model_fields}
    return Routes(**shared, clients=clients, models=[route(model) for model in config.models])
