"""One kind of accelerator, and how to find a node that has it."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from tts_operator.api.base import Json, Model
from tts_operator.api.fields import LABEL_NAME, ExtendedResource, ObjectName
from tts_operator.api.spec import ConnectorType, Runner, StageName
from tts_operator.api.wording import quote
from tts_operator.catalog.nodes import DraDriver, Mig, NodeRequirement, PartLabels, Toleration
from tts_operator.catalog.rules import Tuning

Platform = Literal["cuda", "rocm", "npu", "cpu"]
Processor = Literal["amd64", "arm64"]
_Id = Annotated[int, Field(ge=1, lt=2**31)]
_LONGEST_LABEL_VALUE = 63


def card_key(name: str) -> str:
    """Names that differ only in case, spaces or hyphens are the same card."""
    return re.sub(r"[\s\-\u2010-\u2015]", "", name).lower()


def _check_label_value(value: str) -> str:
    if value and not re.fullmatch(LABEL_NAME, value):
        raise ValueError(f"{quote(value)} cannot be a label's value; copy it from `kubectl get nodes --show-labels`")
    return value


_LabelValue = Annotated[str, AfterValidator(_check_label_value)]


class Hardware(Model):
    name: str = Field(max_length=_LONGEST_LABEL_VALUE, pattern=f"^{LABEL_NAME}$")
    """It is a label's value on the card's pods."""
    platform: Platform
    resource: ExtendedResource | None = None
    """The extended resource that counts whole cards."""
    memory_gib: float | None = Field(None, gt=0, le=4096, alias="memoryGiB")
    """The memory of one card that a process can use."""
    most_per_node: int = Field(8, ge=1)
    processor: Processor | None = None
    """Of its hosts, where they all have the same."""
    image: str
    """The project's serving image, by its folder in `images/`."""
    stock_image: str | None = None
    """Upstream's image. It is the default unless a network connector needs further packages."""
    min_driver: str | None = Field(None, pattern=r"^[0-9]+(\.[0-9]+)*$")
    """The oldest driver on which those two images run."""
    connector: ConnectorType
    """The default connector of a Split replica."""
    runners: list[Runner] = Field(["v1"], min_length=1)
    dtypes: list[str] = Field(min_length=1)
    """When there is just one, every stage uses it."""
    quantizations: list[str] = []
    kernels: list[str] = []
    """Kernel libraries that run on it, as recipes name them in `needs`."""
    most_sequences: int | None = Field(None, ge=1)
    """A ceiling on each stage's default `max_num_seqs`."""
    stages: dict[StageName, Tuning] = {}
    """By a stage's name. The entry of a usual name, such as `talker`, also serves other stages of that kind."""
    device_names: list[Annotated[str, Field(pattern=r"^[A-Za-z0-9][-A-Za-z0-9_ ]*$")]] = []
    """The driver's name for the card holds one of these, as whole words."""
    node_labels: dict[str, Annotated[list[_LabelValue], Field(min_length=1)]] = {}
    """A node qualifies by any one of these labels."""
    labeller: str | None = None
    """The program that puts the first of them on a node, for messages."""
    node_requirements: list[NodeRequirement] = []
    """A node must also meet all of these."""
    cards_per_instance: dict[str, Annotated[int, Field(ge=1)]] = {}
    """By instance type, where that is not `mostPerNode`. A node that offers more is offering parts."""
    tolerations: list[Toleration] = []
    runtime_class: ObjectName | None = None
    user: _Id | None = None
    """The user and group that own the device files, for a driver that serves no other."""
    groups: list[_Id] = []
    """Groups that may open the device files."""
    working_dir: str | None = None
    """For a driver that writes into the current directory."""
    mig_profiles: dict[str, Annotated[float, Field(gt=0)]] = {}
    """The GiB that a process sees in each."""
    mig_profiles_of: dict[str, list[str]] = {}
    """By a value of `nodeLabels`, for a model whose profiles differ from those of the others."""
    mig: Mig | None = None
    sharing: list[PartLabels] = []
    dra: DraDriver | None = None

    def counts(self, resource: str) -> bool:
        """Whether the resource is of these cards or of parts of them, and not of the vendor's other devices."""
        if not self.resource:
            return False
        domain, _, name = resource.partition("/")
        # A partition's resource is named by the label's value that keeps whole-card pods off it.
        partition = self.resource.startswith(f"{domain}/") and any(
            it.operator == "NotIn" and name in (it.values or ()) for it in self.node_requirements
        )
        renamed = resource.startswith((f"{self.resource}.", f"{self.resource}-"))
        return resource == self.resource or renamed or partition or bool(self.mixed_profile(resource))

    def mixed_profile(self, resource: str) -> str | None:
        """The MIG profile whose slices the resource counts under the mixed strategy."""
        if not self.mig:
            return None
        start, _, end = self.mig.mixed_resource.partition("{profile}")
        named = resource.startswith(start) and resource.endswith(end)
        return resource.removeprefix(start).removesuffix(end) if named else None

    def node_selector_terms(self, parts: Sequence[PartLabels] = (PartLabels(),), **values: str) -> list[Json]:
        """For whole cards, or for nodes labelled in one of the ways in `parts`, whose placeholders `values` fill."""

        def filled(text: str) -> str:
            return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), text)

        terms = []
        for part in parts:
            common = [it.to_json() for it in self.node_requirements if it.key not in part.waives]
            for it in part.requirements:
                common.append(it.replace(key=filled(it.key), values=it.values and [*map(filled, it.values)]).to_json())
            if not self.node_labels and not part.label and common:
                terms.append({"matchExpressions": common})
            for key, own in self.node_labels.items():
                spelt = (value + filled(suffix) for value in own for suffix in part.suffixes)
                if part.label in (None, key) and (wanted := [it for it in spelt if len(it) <= _LONGEST_LABEL_VALUE]):
                    terms.append({"matchExpressions": [{"key": key, "operator": "In", "values": wanted}, *common]})
        return terms
