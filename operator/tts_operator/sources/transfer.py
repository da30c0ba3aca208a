"""Downloads one file, and carries on where a cut connection or an earlier attempt left it."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import TypeVar

from tts_operator.launcher.config import Failure, Reason, log

CHUNK_BYTES = 1 << 16
PAUSES = (0.5, 2.0, 5.0)
"""Seconds before each further try, while no try adds a byte."""
_WORKERS = 4

Item = TypeVar("Item")
Result = TypeVar("Result")
Reader = Callable[[int], tuple[int, Iterable[bytes]]]
"""Asks for the bytes from an offset on, and gives the offset that the server started at, which may be 0."""


def download(what: str, target: Path, size: int, read: Reader, is_intact: Callable[[Path], bool]) -> None:
    """`target` appears whole or not at all. Its name must stand for this content, as a part of it may be there."""
    partial = target.with_name(f"{target.name}.partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    for _ in range(3):
        _fill(what, partial, size, read)
        if partial.stat().st_size == size and is_intact(partial):
            partial.replace(target)
            return
        log(f"{what} does not match its checksum")
        partial.unlink()
    raise Failure(f"{what} was downloaded three times, and never matched its checksum.", Reason.DOWNLOAD_CORRUPT)


def _fill(what: str, partial: Path, size: int, read: Reader) -> None:
    pauses = iter(PAUSES)
    with partial.open("ab") as file:
        while (before := file.tell()) < size:
            if before:
                log(f"resuming {what} at byte {before}")
            cause = "The server sent too little."
            try:
                start, chunks = read(before)
                if start != before:
                    file.seek(file.truncate(start))
                for chunk in chunks:
                    file.write(chunk)
                    if file.tell() > size:
                        return
            except Failure as failure:
                if failure.reason is not Reason.SOURCE_UNREACHABLE:
                    raise
                cause = str(failure)
            if file.tell() > before:
                pauses = iter(PAUSES)
            elif (pause := next(pauses, None)) is not None:
                time.sleep(pause)
            elif file.tell():
                message = f"The download of {what} stopped at byte {file.tell()} of {size}. {cause}"
                raise Failure(message, Reason.DOWNLOAD_INTERRUPTED)
            else:
                raise Failure(cause, Reason.SOURCE_UNREACHABLE)


def reason_of(status: int) -> Reason:
    """For an HTTP error that is neither a refusal nor a missing file."""
    return Reason.SOURCE_UNREACHABLE if status in (408, 429) or status >= 500 else Reason.FETCH_FAILED


def drop_partials(folder: Path, keep: Iterable[str]) -> None:
    """What is left of files that have since been replaced would fill the volume."""
    kept = set(keep)
    for file in folder.glob("*"):
        if file.name.removesuffix(".partial") not in kept:
            file.unlink()


def in_parallel(work: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    """After a failure, what has begun is finished and nothing more is begun."""
    pool = ThreadPoolExecutor(_WORKERS)
    try:
        futures = [pool.submit(work, item) for item in items]
        for future in as_completed(futures):
            future.result()
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)
