"""The TTSGateway as users write it, and its status. The CRD and the API reference are generated from here."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from tts_operator.api.base import Json, Model
from tts_operator.api.fields import DataKey, FreeForm, ObjectName, keyed_by, rules
from tts_operator.api.gateway import ClientLimits, GatewaySettings
from tts_operator.api.resources import Resources
from tts_operator.api.status import Condition

_VALUES = "In and NotIn need values, and Exists and DoesNotExist take none"


class Requirement(Model):
    """A condition on one label."""

    model_config = ConfigDict(
        json_schema_extra=rules(
            ("(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)", _VALUES)
        )
    )

    key: str = Field(min_length=1, max_length=317)
    """The label's key."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """How the label relates to `values`."""
    values: list[Annotated[str, Field(max_length=63)]] = Field([], max_length=256)
    """For In and NotIn."""

    @model_validator(mode="after")
    def _has_values(self) -> Self:
        if (self.operator in ("In", "NotIn")) != bool(self.values):
            raise ValueError(f"{_VALUES}; {'remove' if self.values else 'add'} them")
        return self


class Selector(Model):
    """A label selector."""

    match_labels: dict[str, str] = Field({}, max_length=64)
    """Labels that must all be there."""
    match_expressions: list[Requirement] = Field([], max_length=64)
    """Conditions that must all hold."""


class KeysRef(Model):
    """A Secret in the resource's namespace."""

    name: ObjectName
    """The Secret's name."""
    key: DataKey | None = None
    """The one entry to read. The default is all of them."""


class ClientSpec(ClientLimits):
    """An application that calls the gateway. Its limits hold over all replicas together."""

    keys_secret_ref: KeysRef
    """A Secret with its API keys, one a line. Changes to the Secret need no restart."""


class GatewaySpec(GatewaySettings):
    """Which models to serve, and to whom. Every field is optional."""

    selector: Selector = Selector()
    """Selects TTSDeployments of its own namespace, by their labels. The default is all."""
    replicas: int = Field(2, ge=0, le=32)
    """The gateway's own pods."""
    clients: list[ClientSpec] = Field([], max_length=256, json_schema_extra=keyed_by("name"))
    """Who may call. With none, no key is asked for."""
    resources: Resources | None = None
    """Of each pod. The default is 100m of CPU and 128 to 512 MiB."""
    pod_template: FreeForm = {}
    """A strategic merge patch for the pods' template. The gateway's container is named `gateway`."""


class RoutedModel(Model):
    """A TTSDeployment that callers can reach."""

    name: str
    """Its name, which callers send as `model`."""
    revision: str | None = None
    """Its stable revision, once it has one."""
    ready_replicas: int = 0
    """Its replicas that take traffic."""
    capacity_per_replica: int | None = None
    """Requests that each replica of that revision is given at once."""


class GatewayStatus(Model):
    """What the operator has seen and done."""

    observed_generation: int = -1
    """The generation that this status speaks of."""
    conditions: list[Condition] = Field([], json_schema_extra=keyed_by("type"))
    """Ready and Available. Reconciling and Stalled are present only while true."""
    url: str | None = None
    """The base URL of the speech API within the cluster."""
    replicas: int = 0
    """The gateway's pods."""
    ready_replicas: int = 0
    """Those that take traffic."""
    updated_replicas: int = 0
    """Those that have the present template."""
    selector: str | None = None
    """Selects the gateway's pods, for autoscalers."""
    models: list[RoutedModel] = []
    """The selected TTSDeployments."""
    warnings: list[str] = []
    """Settings that name no selected model, and models that cannot be routed as they are."""

    @classmethod
    def of(cls, resource: Json) -> Self:
        # After a downgrade, status may hold fields of a later release.
        return cls.model_validate(resource.get("status", {}), extra="ignore")
