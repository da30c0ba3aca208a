"""What one pod asks of the scheduler, and the image that it runs."""

from tts_operator.api.spec import Spec
from tts_operator.catalog.hardware import Hardware
from tts_operator.catalog.recipe import Recipe
from tts_operator.resolve.connector import Link
from tts_operator.resolve.findings import Findings
from tts_operator.resolve.result import Images, Placement
from tts_operator.resolve.stages import Stage


def _accelerators(pod: list[Stage]) -> int:
    return max(stage.devices.stop for stage in pod) if pod[0].hardware.resource else 0


def check_devices(pod: list[Stage], findings: Findings) -> None:
    hardware, count = pod[0].hardware, _accelerators(pod)
    last = max(pod, key=lambda stage: stage.devices.stop)
    for stage in pod:
        if stage.role == "talker" and (stage.spec.replicas or 1) > 1:
            cause = f"a Split replica has one {stage.name}"
            findings.refuse(f"{stage.where}.replicas", cause, "remove it, and raise spec.replicas")
        if stage.spec.device and stage.role != "engine" and not stage.aligns:
            cause = "in Split each pod counts its own devices from zero"
            findings.refuse(f"{stage.where}.device", cause, "remove it")
        elif stage.spec.device and not hardware.resource:
            findings.refuse(f"{stage.where}.device", f"{hardware.name} has no devices", "remove it")
    if count > 1 and (device := pod[0].device).is_part:
        # A process sees one MIG slice only, and two shares may be of the same card.
        cause = f"the pod would need {count} devices, and can have only one {device.description}"
        findings.refuse(last.where, cause, "remove its device, replicas or tensor_parallel_size, or use topology Split")
    elif count > hardware.most_per_node:
        cause = f"the pod would need {count} of {hardware.name}, and a node has {hardware.most_per_node}"
        findings.refuse(last.where, cause, "lower its device, replicas or tensor_parallel_size")
    elif idle := set(range(count)).difference(*(stage.devices for stage in pod)):
        cause = f"the pod takes {count} accelerators and leaves {len(idle)} idle"
        findings.warn(f"{last.where}.device", cause, "number the devices from 0 without gaps")


def placement(pod: list[Stage], recipe: Recipe, links: list[Link], *, default_image: bool) -> Placement:
    hardware, device, count = pod[0].hardware, pod[0].device, _accelerators(pod)
    needs = [stage.facts.host for stage in pod for _ in range(stage.copies * stage.width)]
    devices = {name: str(amount) for link in links for name, amount in link.resources.items()}
    if device.resource:
        devices[device.resource] = str(count)
    # A memory-backed /dev/shm counts against the container's limit.
    limit = sum(need.memory_limit_mib or 2 * need.memory_mib for need in needs) + recipe.shared_memory_mib
    requests = {
        "cpu": _quantity(sum(need.cpu_millis for need in needs), 1000, "m", ""),
        "memory": _quantity(sum(need.memory_mib for need in needs), 1024, "Mi", "Gi"),
    }
    return Placement(
        card=hardware,
        device=device,
        accelerators=count,
        resources={
            "requests": requests | devices,
            "limits": {"memory": _quantity(limit, 1024, "Mi", "Gi")} | devices,
        },
        shared_memory=_quantity(recipe.shared_memory_mib, 1024, "Mi", "Gi"),
        min_driver=hardware.min_driver if default_image else None,
    )


def _quantity(amount: int, step: int, unit: str, larger_unit: str) -> str:
    """Spelt as the API server would store it, so that what is applied compares equal."""
    return f"{amount}{unit}" if amount % step else f"{amount // step}{larger_unit}"


def has_default_image(spec: Spec, recipe: Recipe, hardware: Hardware, images: Images) -> bool:
    return not (spec.image or recipe.image or hardware.image in images.overrides or _is_reference(hardware.image))


def check_packages(spec: Spec, recipe: Recipe, hardware: Hardware, images: Images, findings: Findings) -> None:
    if recipe.packages and has_default_image(spec, recipe, hardware, images):
        cause = f"{recipe.name} needs {', '.join(recipe.packages)}, which the default image of {hardware.name} lacks"
        findings.refuse("spec.image", cause, "name an image that has it, here or in the recipe")


def _is_reference(name: str) -> bool:
    return "/" in name or ":" in name


def image(spec: Spec, recipe: Recipe, hardware: Hardware, links: list[Link], images: Images) -> str:
    if spec.image:
        return spec.image
    name = recipe.image or hardware.image
    if _is_reference(name):
        return name
    # Upstream's image is not known to hold the network connectors' packages.
    plain = recipe.image is None and all(link.transport.reach == "pod" for link in links)
    if plain and hardware.stock_image and name not in images.overrides:
        return f"{images.mirror.rstrip('/')}/{hardware.stock_image}".removeprefix("/")
    return images.own(name)
