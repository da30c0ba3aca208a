"""What a container of ours needs to read from a bucket or a registry."""

from tts_operator.api.access import ACCESS_DIR, CA_FILE
from tts_operator.api.base import Json
from tts_operator.api.refs import KeyRef, ObjectRef
from tts_operator.resolve.result import Images


def own_program(images: Images, module: str, *args: str) -> Json:
    """A container's image and command. With -I, PYTHON* variables that are meant for the engine do not count."""
    return {"image": images.own("operator"), "command": ["/opt/venv/bin/python", "-I", "-m", module, *args]}


def access_volumes(store: str, secret: ObjectRef | None, ca: KeyRef | None) -> tuple[list[Json], list[Json]]:
    """The pod's volumes, and the mounts for the one container that may see them.

    These are files and not variables, so that a rotated Secret reaches a container that is already running.
    """
    sources: list[Json] = [{"secret": {"name": secret.name}}] if secret else []
    if ca:
        sources.append({"configMap": {"name": ca.name, "items": [{"key": ca.key, "path": CA_FILE}]}})
    if not sources:
        return [], []
    name = f"{store}-access"
    mount = {"name": name, "mountPath": f"{ACCESS_DIR}/{store}", "readOnly": True}
    return [{"name": name, "projected": {"sources": sources}}], [mount]
