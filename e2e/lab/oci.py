"""A built image on disk, and the archive that carries it into a node."""

import hashlib
import io
import json
import tarfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO


@dataclass(frozen=True)
class Export:
    """The folder that `buildah push dir:` writes. It is the one format that buildah leaves uncompressed."""

    folder: Path

    @property
    def digest(self) -> str:
        return f"sha256:{hashlib.sha256(self._manifest()).hexdigest()}"

    @property
    def layers(self) -> set[str]:
        return {layer["digest"] for layer in json.loads(self._manifest())["layers"]}

    def write_archive(self, stream: IO[bytes], reference: str) -> None:
        """An OCI archive that names the image by tag and by digest, as a pull from a registry would."""
        manifest = self._manifest()
        parts = json.loads(manifest)
        descriptor = {"mediaType": parts["mediaType"], "digest": self.digest, "size": len(manifest)}
        names = (reference, f"{reference.rpartition(':')[0]}@{self.digest}")
        index = [{**descriptor, "annotations": {"io.containerd.image.name": name}} for name in names]
        small_files = {
            "oci-layout": json.dumps({"imageLayoutVersion": "1.0.0"}).encode(),
            "index.json": json.dumps({"schemaVersion": 2, "manifests": index}).encode(),
            _blob_name(self.digest): manifest,
        }
        with tarfile.open(fileobj=stream, mode="w|", bufsize=1 << 16) as archive:
            for name, content in small_files.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
            for digest in (parts["config"]["digest"], *self.layers):
                archive.add(self.folder / digest.removeprefix("sha256:"), _blob_name(digest))

    def _manifest(self) -> bytes:
        return (self.folder / "manifest.json").read_bytes()


def _blob_name(digest: str) -> str:
    return f"blobs/{digest.replace(':', '/')}"
