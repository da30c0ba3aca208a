import pytest

from tts_operator.catalog.load import load_catalog
from tts_operator.oncall.doctor import Facts, diagnose
from tts_operator.oncall.terminal import console

H100 = {"nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3"}


def node(name, labels, cards=8, taint=None):
    return {
        "metadata": {"name": name, "labels": labels},
        "spec": {"taints": [{"key": taint, "value": "present", "effect": "NoSchedule"}] if taint else []},
        "status": {"allocatable": {"nvidia.com/gpu": str(cards)}},
    }


def pod(node, phase):
    containers = [{"resources": {"limits": {"nvidia.com/gpu": "3", "memory": "1Gi"}}}]
    return {"metadata": {}, "spec": {"nodeName": node, "containers": containers}, "status": {"phase": phase}}


@pytest.fixture
def screen(capsys):
    def show(facts):
        console().print(diagnose(facts, load_catalog()))
        return " ".join(capsys.readouterr().out.split())

    return show


def test_counts_only_the_cards_that_a_pod_could_get(screen):
    nodes = [
        node("good", H100, taint="nvidia.com/gpu"),
        node("shared", H100 | {"nvidia.com/gpu.sharing-strategy": "mps"}),
        node("no-plugin", H100, cards=0),
        node("reserved", H100, taint="team"),
        node("other-card", {"nvidia.com/gpu.product": "NVIDIA-GH200"}),
    ]
    shown = screen(Facts(True, nodes, [pod("good", "Running"), pod("good", "Succeeded"), pod("shared", "Running")]))
    assert "H100 1 8 5" in shown
    assert "qwen3-tts-1.7b-customvoice" in shown
    assert "H200" not in shown
    assert "shared has H100 cards, but its label nvidia.com/gpu.sharing-strategy" in shown
    assert "no-plugin has H100 cards, but it offers no nvidia.com/gpu" in shown
    assert "reserved has H100 cards, but it has the taint team" in shown
    assert "other-card offers nvidia.com/gpu, but its labels name no card" in shown


def test_says_what_it_cannot_know(screen):
    assert "H100 1 8 ?" in screen(Facts(True, [node("good", H100)], None))
    shown = screen(Facts(False, [node("plain", {}, cards=0)], []))
    assert "Operator: not installed" in shown
    assert "piper-24k-mono" in shown
    assert "qwen3" not in shown
