"""Downloads one file, and carries on where a cut connection or an earlier attempt left it."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

from tts_operator.launcher.config import Failure, Reason, log

CHUNK_BYTES = 1 << 16
PAUSES = (0.5, 2.0, 5.0)
"""Seconds before each further try, while no try adds a byte."""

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
