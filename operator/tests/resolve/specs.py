import yaml

from tts_operator.api import labels
from tts_operator.catalog.load import load_catalog
from tts_operator.resolve.resolver import resolve
from tts_operator.resolve.result import Images

CATALOG = load_catalog()
QWEN = "qwen3-tts-1.7b-base"


def document(variant=QWEN, hardware="H100", source=None, **spec):
    spec = {"model": {"variant": variant, "source": source}, "hardware": hardware} | spec
    return {"apiVersion": labels.API_VERSION, "kind": labels.KIND, "metadata": {"name": "tts"}, "spec": spec}


def resolution(*args, images=None, **spec):
    return resolve(document(*args, **spec), CATALOG, images or Images())


def resolved(*args, **spec):
    result = resolution(*args, **spec)
    assert result.problems == []
    return result.resolved


def config(engine):
    return yaml.safe_load(engine.deploy_config)


def fractions(engine):
    return [stage["gpu_memory_utilization"] for stage in config(engine)["stages"]]


def flag(argv, name):
    return argv[argv.index(name) + 1]


def talker(**fields):
    return {"stages": {"talker": fields}}


def codec(**fields):
    return {"stages": {"codec": fields}}


def joined(kind="SharedMemory", resources=None, **extra):
    return {"connectors": [{"from": "talker", "to": "codec", "type": kind, "extra": extra, "resources": resources}]}
