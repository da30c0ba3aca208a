"""Adds packages to a vendor's serving image, and fails the build if any version is not the pinned one.

    python3 install.py FOLDER [PACKAGE_TO_LEAVE_OUT ...]

FOLDER/base.txt is what the vendor's image must already hold, and FOLDER/requirements.txt what is added.
A package can be left out only if all that ask for it are in requirements.txt.
"""

import subprocess
import sys
from collections.abc import Iterable
from importlib import invalidate_caches, metadata
from pathlib import Path

from packaging.requirements import Requirement


def _applies(need: Requirement, extras: Iterable[str] = ()) -> bool:
    return not need.marker or any(need.marker.evaluate({"extra": extra}) for extra in ("", *extras))


def read_pins(path: Path) -> list[Requirement]:
    lines = (line.partition("#")[0].strip() for line in path.read_text().splitlines())
    return [pin for pin in map(Requirement, filter(None, lines)) if _applies(pin)]


def mismatches(pins: list[Requirement]) -> list[str]:
    invalidate_caches()
    found = []
    for pin in pins:
        try:
            version = metadata.version(pin.name)
        except metadata.PackageNotFoundError:
            found.append(f"{pin} is needed, and {pin.name} is not installed")
            continue
        if not pin.specifier.contains(version, prereleases=True):
            found.append(f"{pin} is needed, and {version} is installed")
    return found


def dependencies(pins: list[Requirement], left_out: list[str]) -> list[str]:
    needs = ((Requirement(text), pin.extras) for pin in pins for text in metadata.requires(pin.name) or [])
    applicable = (need for need, extras in needs if _applies(need, extras))
    # Given a pinned package again, pip would install all of its dependencies.
    skipped = {*left_out, *(pin.name for pin in pins)}
    # Without the marker, since pip would take one that names an extra for false.
    return [str(need).partition(";")[0] for need in applicable if need.name not in skipped or need.extras]


def _present(names: list[str]) -> set[str]:
    invalidate_caches()
    return {name for name in names if any(metadata.distributions(name=name))}


def _check(pins: list[Requirement]) -> None:
    if problems := mismatches(pins):
        sys.exit("\n".join(problems))


def _pip_install(*args: str) -> None:
    if code := subprocess.call([sys.executable, "-m", "pip", "install", "--no-cache-dir", *args]):
        sys.exit(code)


def main(folder: Path, left_out: list[str]) -> None:
    base, added = read_pins(folder / "base.txt"), read_pins(folder / "requirements.txt")
    # First, or pip would mend a wrong base by replacing the vendor's torch with the CUDA build.
    _check(base)
    vendors = _present(left_out)
    # In two steps, because the wheel of vLLM-Omni lists CUDA's dependencies on every platform.
    _pip_install("--no-deps", *map(str, added))
    invalidate_caches()
    if needs := dependencies(added, left_out):
        _pip_install(f"--constraint={folder / 'base.txt'}", *needs)
    _check(base + added)
    if unwanted := _present(left_out) - vendors:
        sys.exit(f"{', '.join(sorted(unwanted))} was to be left out, and a dependency brought it in")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
