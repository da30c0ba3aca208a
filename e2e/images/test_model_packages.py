"""The cuda-models image's steps, run on the real engine's CPU install, so that what they add can be used."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig

from e2e.lab.paths import CACHE, REPO

ENGINE = CACHE.parent / "upstream" / sysconfig.get_path("purelib", vars={"base": "."})
# In upstream's image already, and left out of the CPU install.
OF_THE_BASE = ["numba==0.65.0", "onnx"]


def test_the_engine_uses_the_cuda_models_packages_with_no_network_and_no_writing(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    (site / "engine.pth").write_text(f"{ENGINE}\n{REPO / 'images' / 'omni-cpu'}\n")
    shutil.copytree(ENGINE / "vllm_omni", site / "vllm_omni")  # A step changes it.
    build, image = tmp_path / "build", REPO / "images" / "cuda-models"
    shutil.copytree(image, build)
    for file in (*REPO.glob("images/*.py"), REPO / "images" / "absent.txt"):
        shutil.copy(file, build)
    pins = (image / "requirements.txt").read_text().splitlines()
    # The connectors are CUDA builds, and would only hide the CPU install's.
    (build / "requirements.txt").write_text("\n".join(it for it in pins if not it.startswith(("nixl", "mooncake"))))
    steps = (image / "Dockerfile").read_text().replace("\\\n", "").partition("\nRUN ")[2].partition("\n")[0]
    env = os.environ | {"PATH": f"{tmp_path / 'venv/bin'}:{os.environ['PATH']}", "VLLM_NO_USAGE_STATS": "1"}
    subprocess.run(["python3", "-m", "pip", "install", "--quiet", *OF_THE_BASE], env=env, check=True)
    subprocess.run(steps.replace("/opt/tts-build", str(build)), shell=True, env=env, check=True)
    # The base has this too. It is a CUDA build, which vLLM would import and fail to load here.
    subprocess.run(["python3", "-m", "pip", "uninstall", "--yes", "torchcodec"], env=env, check=True)

    # The grammars are written by compiled code, which the script's audit hook does not see.
    grammars = {path: path.stat().st_mtime_ns for path in site.glob("tn/*.fst")}
    argv = ["python3", "-B", "-P", REPO / "e2e" / "images" / "use_packages.py"]
    output = subprocess.run(argv, env=env | {"HF_HUB_OFFLINE": "1"}, check=True, stdout=subprocess.PIPE, text=True)
    results = json.loads(output.stdout.splitlines()[-1])
    assert (results["voxcpm2"], results["gepard"], results["japanese"]) == ("VoxCPM", 400, ["梨", "を", "食べる"])
    for english, chinese in (results["glm"], results["index"]):
        assert "twelve" in english
        assert "十二" in chinese
    assert grammars == {path: path.stat().st_mtime_ns for path in site.glob("tn/*.fst")} != {}
