"""Fills the cache from a bucket.

A version is a hash of the files' names and contents, since no field of a listing stands for the content in every store.
blobs/ has each content once, objects/ says which content a listed object had, and snapshots/ links the names to blobs.
"""

import hashlib
import json
from dataclasses import astuple
from pathlib import Path

from tts_operator.launcher.cache import Cached, write_whole
from tts_operator.launcher.config import Failure, Reason
from tts_operator.sources import transfer
from tts_operator.sources.checksums import CHECKSUMS, Checksums
from tts_operator.sources.contents import Needs, some
from tts_operator.sources.files import hex_digest
from tts_operator.sources.s3 import Bucket, Object
from tts_operator.sources.snapshot import publish


def fetch(bucket: Bucket, needs: Needs, cached: Cached) -> str:
    def listing() -> dict[str, Object]:
        return {name: it for name, it in bucket.list().items() if needs.wants(name)}

    objects = listing()
    needs.check_names(objects, "uri")
    transfer.drop_partials(cached.folder / "downloads", keep=map(_identity, objects.values()))
    sums = Checksums.read(_blob(bucket, objects[CHECKSUMS], None, cached)).digests if CHECKSUMS in objects else {}
    needs.check_listed(objects, sums)
    blobs = transfer.in_parallel(lambda name: _blob(bucket, objects[name], sums.get(name), cached), list(objects))
    if changed := {name for name, _ in objects.items() ^ listing().items()}:
        message = f"{some(changed)} in {needs.where} changed during the download. Try again once all is uploaded."
        raise Failure(message, Reason.SOURCE_CHANGED)
    files = dict(zip(objects, blobs, strict=True))
    needs.check_files(files)
    version = _hash([[name, blob.name] for name, blob in files.items()])
    if cached.pin and cached.pin != version:
        newest = max(objects.values(), key=lambda it: it.modified)
        message = (
            f"The files in {needs.where} are not those that the canary checked. The newest is {newest.name}, of "
            f"{newest.modified}. Put the earlier files back, or change rollout.token to have these checked."
        )
        raise Failure(message, Reason.SOURCE_CHANGED)
    return publish(cached, version, files)


def _blob(bucket: Bucket, item: Object, sha256: str | None, cached: Cached) -> Path:
    note, blobs = cached.folder / "objects" / _identity(item), cached.folder / "blobs"
    known = blobs / note.read_text() if note.exists() else None
    if known and known.is_file() and known.stat().st_size == item.size and sha256 in (None, known.name):
        return known
    download = cached.folder / "downloads" / _identity(item)
    try:
        bucket.download(item, download, sha256)
    except Failure as failure:
        if sha256 and failure.reason is Reason.DOWNLOAD_CORRUPT:
            fix = f"If you replaced it on purpose, correct or delete its line in {CHECKSUMS}."
            raise Failure(f"{failure} {fix}", failure.reason) from failure
        raise
    blobs.mkdir(exist_ok=True)
    blob = download.replace(blobs / (sha256 or hex_digest(download)))
    write_whole(note, blob.name)
    return blob


def _identity(item: Object) -> str:
    return _hash(astuple(item))


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
