"""Fills the cache from an image. A version is the digest of its manifest."""

from tts_operator.launcher.cache import Cached
from tts_operator.launcher.config import Failure, Reason
from tts_operator.sources import layers, transfer
from tts_operator.sources.checksums import CHECKSUMS, Checksums
from tts_operator.sources.contents import Needs, some
from tts_operator.sources.files import hex_digest
from tts_operator.sources.image_tree import ImageTree
from tts_operator.sources.registry import Layer, Registry
from tts_operator.sources.snapshot import publish


def fetch(registry: Registry, needs: Needs, cached: Cached) -> str:
    try:
        digest, stack = registry.layers(cached.pin or registry.source.version)
    except Failure as failure:
        if not (cached.pin and failure.reason is Reason.MODEL_NOT_FOUND):
            raise
        message = (
            f"The registry no longer has {cached.pin}, which the canary checked as {needs.where}. "
            "Push it again, or change rollout.token to have the tag's present image checked."
        )
        raise Failure(message, Reason.SOURCE_CHANGED) from failure
    downloads = cached.folder / "downloads"
    transfer.drop_partials(downloads, keep=(layer.hex for layer in stack))

    def unpacked(layer: Layer) -> list[layers.Entry]:
        folder, archive = cached.folder / "layers" / layer.hex, downloads / layer.hex
        if layers.entries(folder) is None:
            if not archive.exists():
                registry.download(layer, archive)
            layers.unpack(archive, folder, layer)
        return layers.entries(folder) or []

    distinct = list({layer.digest: layer for layer in stack}.values())
    entries = dict(zip((it.digest for it in distinct), transfer.in_parallel(unpacked, distinct), strict=True))
    tree = ImageTree(needs.where)
    for layer in stack:
        tree.add(entries[layer.digest], cached.folder / "layers" / layer.hex, layer.file_name)
    files = tree.files(registry.source.path or "/")
    needs.check_names(files, "path")
    sums = Checksums.read(files[CHECKSUMS]).digests if CHECKSUMS in files else {}
    needs.check_listed(files, sums)
    wanted = {name: file for name, file in files.items() if needs.wants(name)}
    needs.check_files(wanted)
    if wrong := [name for name in wanted.keys() & sums.keys() if hex_digest(wanted[name]) != sums[name]]:
        fix = f"Build it again, or if you replaced the file on purpose, correct its line in {CHECKSUMS}."
        raise Failure(f"In {needs.where}, {CHECKSUMS} does not match {some(wrong)}. {fix}", Reason.DOWNLOAD_CORRUPT)
    return publish(cached, digest, files)
