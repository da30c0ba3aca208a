"""`make check-engine` and `make generate-engine`."""

import argparse
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from e2e.engine_release.compare import Comparison
from e2e.engine_release.extract import extract, to_text
from e2e.engine_release.source import UnreadableError
from tts_operator.catalog.load import load_catalog
from tts_operator.importer.release import PINNED, Release, pinned_release


def fetched(version: str, vllm_version: str | None) -> Release:
    """A release of vLLM-Omni is built on the vLLM of the same minor version, and does not declare it."""
    vllm_version = vllm_version or ".".join([*version.split(".")[:2], "*"])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check", "--dest", name]
        wanted = [f"vllm-omni=={version}", f"vllm=={vllm_version}"]
        if subprocess.run(
            [*pip, "--no-deps", "--only-binary", ":all:", "--ignore-requires-python", *wanted]
        ).returncode:
            sys.exit(f"Could not download {' and '.join(wanted)}. VLLM=VERSION names another vLLM.")
        for wheel in list(folder.glob("*.whl")):
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(
                    folder, [it for it in archive.namelist() if it.endswith((".py", ".yaml", "METADATA"))]
                )
        return extract(folder)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m e2e.engine_release")
    parser.add_argument("version", help="of vllm-omni")
    parser.add_argument("--vllm", help="the version of vLLM, if not the latest of the same minor version")
    parser.add_argument("--write", action="store_true", help="record it as the pinned release")
    arguments = parser.parse_args()
    try:
        release = fetched(arguments.version, arguments.vllm)
    except UnreadableError as error:
        sys.exit(f"The release's layout has changed: {error}. Adapt e2e/engine_release to it.")
    if arguments.write:
        if reasons := [it.unreadable for it in release.pipelines.values() if it.unreadable]:
            sys.exit("\n".join([*reasons, "Teach e2e/engine_release/source.py these forms."]))
        PINNED.write_text(to_text(release))
        return
    sections = Comparison(pinned_release(), release, load_catalog()).sections()
    print(f"From vLLM-Omni {pinned_release().version} to {release.version}{':' if sections else ', nothing changed.'}")
    for title, changes in sections.items():
        print("", title, *changes, sep="\n")


if __name__ == "__main__":
    main()
