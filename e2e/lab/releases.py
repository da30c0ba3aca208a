"""Past releases, built from git history, for tests of upgrades."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from e2e.lab import images
from e2e.lab.errors import LabError
from e2e.lab.local import Lab
from e2e.lab.paths import CHART, REPO
from e2e.lab.shell import run, together

# The commit of each release that must upgrade to the working tree.
RELEASES = [
    "52fed04708c9e8b2a064780c21f5f9e8492aff20",
]

# These write all that a release stores. The engines store nothing, so the working tree's will do.
_OWN_IMAGES = ("operator", "canary")


@dataclass(frozen=True)
class Release:
    commit: str
    source: Path

    @property
    def chart(self) -> Path:
        return self.source / CHART.relative_to(REPO)

    def build_images(self) -> dict[str, images.Image]:
        own = {
            name: images.Image(f"{name}-{self.commit[:7]}", images.IMAGES[name].dockerfile, context=self.source)
            for name in _OWN_IMAGES
        }
        together(*(partial(images.build, image) for image in own.values()))
        return own

    def load_images(self, lab: Lab) -> dict[str, Any]:
        """Build the release's images, load them into the lab, and return the chart values that select them."""
        own = self.build_images()
        for image in own.values():
            lab.load(image)
        return {"images": {name: image.reference for name, image in own.items()}}


def check_out(commit: str, folder: Path, repository: Path = REPO) -> Release:
    """Unpack a commit into an empty folder."""
    git = ("git", "-C", repository)
    try:
        run(*git, "cat-file", "-e", f"{commit}^{{commit}}")
    except (LabError, FileNotFoundError) as error:
        advice = "use a full git clone, or run `git fetch --unshallow` in a shallow one"
        raise LabError(f"release {commit[:7]} is not in the history of {repository}: {advice}\n{error}") from None
    archive = folder / "source.tar"
    # With the file modes of a checkout, the release's images share unchanged layers with the working tree's.
    run(*git, "-c", "tar.umask=user", "archive", f"--output={archive}", commit)
    run("tar", "--extract", f"--file={archive}", f"--directory={folder}")
    archive.unlink()
    return Release(commit, folder)
