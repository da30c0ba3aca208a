"""The step that downloads a revision's models.

It is derived from the finished engine container, so a proxy or a hub mirror set in `podTemplate` applies to it too.
The hub's client runs in the engine's image, and those for buckets and registries in the operator's.
"""

from tts_operator.api import labels
from tts_operator.api.access import MODEL_STORE
from tts_operator.api.base import Json
from tts_operator.api.spec import Spec
from tts_operator.render.accelerator import required_terms
from tts_operator.render.access import access_volumes, own_program
from tts_operator.render.pod import engine_container, launcher_command
from tts_operator.render.resources import fetch_resources
from tts_operator.render.security import secret_env
from tts_operator.render.volumes import CONFIG_DIR
from tts_operator.resolve.result import Images

CONTAINER = "fetch"
_FROM_CONTAINER = ("image", "imagePullPolicy", "envFrom", "volumeMounts", "securityContext")
_FROM_POD = (
    "automountServiceAccountToken",
    "enableServiceLinks",
    "securityContext",
    "serviceAccountName",
    "imagePullSecrets",
    "nodeSelector",
    "tolerations",
    "dnsConfig",
    "hostAliases",
)


def with_fetch_step(template: Json, spec: Spec, images: Images) -> Json:
    container, volumes = _step(template, spec, images)
    steps = [*template["spec"].get("initContainers", []), container]
    return template | {"spec": template["spec"] | {"initContainers": steps, "volumes": volumes}}


def fetch_job_template(template: Json, spec: Spec, images: Images) -> Json:
    container, volumes = _step(template, spec, images)
    pod = {key: template["spec"][key] for key in _FROM_POD if key in template["spec"]}
    pod |= {"volumes": volumes, "restartPolicy": "Never", "containers": [container]}
    if required := required_terms(template["spec"]):
        # On such a node the image is needed anyway, and a new volume lands in a zone that has the card.
        preferred = [{"weight": 100, "preference": term} for term in required]
        pod["affinity"] = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}
    engine_only = (labels.SERVES_API, labels.HARDWARE)
    kept = {key: value for key, value in template["metadata"]["labels"].items() if key not in engine_only}
    return {"metadata": {"labels": kept | {labels.COMPONENT: CONTAINER}}, "spec": pod}


def _step(template: Json, spec: Spec, images: Images) -> tuple[Json, list[Json]]:
    """The container, and all the volumes of its pod."""
    container, source = _container(template, spec), spec.model.source
    if source and source.s3:
        volumes, mounts = access_volumes(MODEL_STORE, source.s3.credentials_secret_ref, source.s3.ca_config_map_ref)
    elif source and source.image:
        volumes, mounts = access_volumes(MODEL_STORE, source.image.pull_secret_ref, source.image.ca_config_map_ref)
    else:
        return container, template["spec"]["volumes"]
    container |= own_program(images, "tts_operator.sources", f"{CONFIG_DIR}/launcher.json")
    return container | {"volumeMounts": container["volumeMounts"] + mounts}, template["spec"]["volumes"] + volumes


def _container(template: Json, spec: Spec) -> Json:
    engine = engine_container(template)
    hub = spec.model.source and spec.model.source.hub
    own = secret_env("HF_TOKEN", hub.token_secret_ref if hub else None)
    # CUDA images otherwise ask the runtime for every card on the node.
    own.append({"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"})
    skipped = {"VLLM_API_KEY", "HF_HUB_OFFLINE", *(variable["name"] for variable in own)}
    return {key: engine[key] for key in _FROM_CONTAINER if key in engine} | {
        "name": CONTAINER,
        "command": launcher_command("fetch"),
        "env": [variable for variable in engine.get("env", []) if variable["name"] not in skipped] + own,
        "resources": fetch_resources(engine.get("resources") or {}),
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }
