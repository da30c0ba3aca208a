"""Candidates that never get as far as speaking. They run side by side: none may hold up another."""

from e2e import lab
from e2e.cluster.subject import Subject, engine_env, faulty, piper


def test_each_is_rejected_with_its_real_cause_and_leaves_no_pod(cluster, namespace):
    starved = engine_env(TTS_FAULT="oom")
    starved["spec"]["containers"][0]["resources"] = {"limits": {"memory": "400Mi"}}
    cases = {
        "typo": (piper("piper-24k-mono-"), "InvalidSpec", "piper-24k-mono"),
        "refused": (piper(podTemplate={"spec": {"dnsPolicy": "Never"}}), "InvalidSpec", "dnsPolicy"),
        "unknown-field": (piper(podTemplate={"spec": {"dnsConfig": {"node": {}}}}), "InvalidSpec", "dnsConfig.node"),
        "crash": (faulty(cluster, "crash"), "Crashed", "size mismatch"),
        "oom": (faulty(cluster, "oom", podTemplate=starved), "OutOfMemory", "memory"),
        "slow": (faulty(cluster, "never_ready", rollout={"startupTimeout": "30s"}), "StartupTimeout", "30 s"),
        "no-image": (piper(image="localhost/absent:1", rollout={"startupTimeout": "30s"}), "ImagePullFailed", "absent"),
        "taken": (piper(), "ApplyFailed", "belongs to something else"),
    }
    theirs = {"ports": [{"port": 80}], "selector": {"app": "theirs"}}
    metadata = {"name": "taken", "namespace": namespace}
    cluster.apply({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": theirs})
    subjects = {name: Subject(cluster, namespace, name) for name in cases}
    cluster.apply(*(subjects[name].manifest(spec) for name, (spec, _, _) in cases.items()))

    for name, (_, reason, evidence) in cases.items():
        stalled = subjects[name].wait_stalled()
        assert (name, stalled.reason) == (name, reason), stalled.message
        assert evidence in stalled.message
    lab.wait_until(lambda: not cluster.get(f"--namespace={namespace}", "pods")["items"], "the pods to go")
    assert cluster.get(f"--namespace={namespace}", "service/taken")["spec"]["selector"] == theirs["selector"]
