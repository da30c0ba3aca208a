"""Every check of a TTSGateway that needs no cluster. `ttsctl validate` and the operator both go through here."""

from itertools import combinations

from tts_operator.api import labels
from tts_operator.api.base import Json
from tts_operator.api.fields import seconds
from tts_operator.api.gateway_spec import GatewaySpec
from tts_operator.api.wording import field_path, quote
from tts_operator.render.gateway import CONTAINER, grace_seconds, pod_template
from tts_operator.render.merge import merge_pod_template
from tts_operator.render.merged_checks import check_containers, check_entries, check_grace_period
from tts_operator.render.owner import Owner
from tts_operator.render.patch_checks import check_any_patch, patch_entries, refuse
from tts_operator.resolve.document import read_gateway_spec
from tts_operator.resolve.findings import Findings
from tts_operator.resolve.kubernetes_schema import SchemaCheck, is_qualified_name
from tts_operator.resolve.result import Images


def validate_gateway(document: Json) -> tuple[GatewaySpec | None, Findings]:
    """Takes any parsed document and never raises. There is a spec exactly when there are no problems."""
    findings = Findings()
    if spec := read_gateway_spec(document, findings):
        _check_selector(spec, findings)
        _check_clients(spec, findings)
        _check_settings(spec, findings)
        _check_patch(spec, findings)
    return None if findings.problems else spec, findings


def _check_selector(spec: GatewaySpec, findings: Findings) -> None:
    SchemaCheck(findings, ()).check(spec.selector.to_json(), "LabelSelector", ("spec", "selector"))
    for at, it in enumerate(spec.selector.match_expressions):
        if not is_qualified_name(it.key):
            where = f"spec.selector.matchExpressions[{at}].key"
            findings.refuse(where, f"{quote(it.key)} is not a label's key", "write one such as example.com/team")


def _check_clients(spec: GatewaySpec, findings: Findings) -> None:
    for (_, first), (at, second) in combinations(enumerate(spec.clients), 2):
        one, other = first.keys_secret_ref, second.keys_secret_ref
        if first.name == second.name:
            findings.refuse(f"spec.clients[{at}].name", f"two clients are named {first.name}", "rename one")
        elif one.name == other.name and (one.key == other.key or not (one.key and other.key)):
            cause = f"the client {first.name} has these keys too, so the two could not be told apart"
            fix = "give each its own Secret, or its own `key` of this one"
            findings.refuse(f"spec.clients[{at}].keysSecretRef", cause, fix)


def _check_settings(spec: GatewaySpec, findings: Findings) -> None:
    for name, value in (("idleTimeout", spec.limits.idle_timeout), ("engineTimeout", spec.limits.engine_timeout)):
        if not seconds(value):
            findings.refuse(f"spec.limits.{name}", "every request would time out at once", "write 1s or more")
    for section, aliases in (("models", spec.aliases.models), ("voices", spec.aliases.voices)):
        if "" in aliases:
            findings.refuse(field_path(["spec", "aliases", section]), "an alias is empty", "name it, or remove it")


def _check_patch(spec: GatewaySpec, findings: Findings) -> None:
    before = len(findings.problems)
    if not (spec.pod_template and check_any_patch(spec.pod_template, findings)):
        return
    patch = spec.pod_template.get("spec", {})
    for key in sorted(patch.keys() & {"serviceAccountName", "serviceAccount", "automountServiceAccountToken"}):
        refuse(findings, ("spec", key), "the gateway reads its routes with its own ServiceAccount", "remove it")
    for field in ("containers", "initContainers"):
        for index, container in patch_entries(patch, field):
            where = ("spec", field, index)
            if container["name"] != CONTAINER:
                if not container.get("image"):
                    fix = f"give it an image, or name it {CONTAINER!r} to patch the gateway's container"
                    refuse(findings, where, "it adds a container that has no image", fix)
            elif field == "initContainers":
                refuse(findings, (*where, "name"), "the gateway's container has this name", "use another")
            else:
                for key in sorted(container.keys() & {"command", "args"}):
                    refuse(findings, (*where, key), "it would replace the gateway's command line", "remove it")
    if len(findings.problems) == before:
        check_grace_period(patch, grace_seconds(spec), "drainTimeout", findings)
        check_entries(patch, findings)
        ours = pod_template(Owner("name", kind=labels.GATEWAY_KIND), spec, [], Images())
        check_containers(merge_pod_template(ours["spec"], patch), patch, findings)
