"""`ttsctl operator`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tts_operator.cli.context import fail

if TYPE_CHECKING:
    from tts_operator.api.resources import Resources
    from tts_operator.resolve.result import Images


class LogLevel(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


def operator(
    registry: Annotated[str, typer.Option(help="Where `make images push` put the images.")] = "localhost/tts-operator",
    image: Annotated[list[str] | None, typer.Option(metavar="NAME=REF", help="One image's whole reference.")] = None,
    mirror: Annotated[str, typer.Option(help="A prefix for the default images that others publish.")] = "",
    pull_secret: Annotated[list[str] | None, typer.Option(help="A pull secret for engine and canary pods.")] = None,
    recipes: Annotated[
        list[Path] | None, typer.Option(exists=True, file_okay=False, help="A folder of further recipes.")
    ] = None,
    namespace: Annotated[list[str] | None, typer.Option("--namespace", "-n", help="Watch only these.")] = None,
    max_trials: Annotated[int, typer.Option(min=1, help="Candidates on trial at once.")] = 10,
    canary_resources: Annotated[
        str | None, typer.Option(metavar="JSON", help="Default requests and limits of the canary's pod.")
    ] = None,
    lease: Annotated[str | None, typer.Option(metavar="NAMESPACE/NAME", help="Elect a leader on this Lease.")] = None,
    host: Annotated[str | None, typer.Option(help="The address for probes and metrics. The default is all.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port for probes and metrics.")] = 8080,
    kubeconfig: Annotated[str | None, typer.Option(help="The default is kubectl's, or the pod's account.")] = None,
    log_level: Annotated[LogLevel, typer.Option(case_sensitive=False)] = LogLevel.INFO,
) -> None:
    """Run the operator."""
    import asyncio

    try:
        from tts_operator.controller import process
    except ModuleNotFoundError as error:
        raise typer.BadParameter(f"{error.name} is missing: install tts-operator with its `operator` extra") from None
    from kubernetes.aio.config import ConfigException

    from tts_operator import logs
    from tts_operator.catalog.load import load_catalog
    from tts_operator.errors import CatalogError

    images = image_settings(registry, image, mirror, pull_secret)
    logs.configure(log_level)
    try:
        settings = process.Settings(
            catalog=load_catalog(*recipes or []),
            images=images,
            namespaces=namespace or [],
            max_trials=max_trials,
            canary_resources=_resources(canary_resources) if canary_resources else None,
            lease=_pair(lease, "/", "--lease") if lease else None,
            host=host,
            port=port,
            kubeconfig=kubeconfig,
        )
        raise typer.Exit(asyncio.run(process.run(settings)))
    except (CatalogError, ConfigException, OSError) as error:
        fail(str(error))


def image_settings(
    registry: str, image: list[str] | None, mirror: str, pull_secrets: list[str] | None = None
) -> "Images":
    from tts_operator.resolve.result import Images

    overrides = dict(_pair(item, "=", "--image") for item in image or [])
    return Images(
        registry=registry.rstrip("/"),
        overrides=overrides,
        mirror=mirror.rstrip("/"),
        pull_secrets=tuple(pull_secrets or []),
    )


def _resources(text: str) -> "Resources":
    from pydantic import ValidationError

    from tts_operator.api.resources import Resources

    try:
        return Resources.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(filter(None, (".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, "))))
        raise typer.BadParameter(cause, param_hint="--canary-resources") from None


def _pair(text: str, separator: str, option: str) -> tuple[str, str]:
    left, _, right = text.partition(separator)
    if not (left and right):
        raise typer.BadParameter(f"{text!r} needs two parts with {separator!r} between them", param_hint=option)
    return left, right


def register(app: typer.Typer) -> None:
    app.command()(operator)
