"""A folder's SHA256SUMS, as `sha256sum` writes it. In comments, `ttsctl gather` notes where the files came from."""

import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from tts_operator.launcher.cache import write_whole
from tts_operator.launcher.config import Failure, Reason
from tts_operator.launcher.layout import is_litter
from tts_operator.sources.files import is_within

CHECKSUMS = "SHA256SUMS"


@dataclass
class Checksums:
    digests: dict[str, str] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    """REPO@COMMIT by folder. The checkpoint's is `.`."""

    @classmethod
    def read(cls, path: Path) -> Self:
        text = path.read_text("utf-8-sig", "replace")
        if "\0" in text:
            raise Failure(f"{CHECKSUMS} is not text in UTF-8. Save it as that.", Reason.FETCH_FAILED)
        lines = re.findall(r"^([0-9a-fA-F]{64}) [ *](.+)$", text, re.MULTILINE)
        digests = {posixpath.normpath(name): digest.lower() for digest, name in lines}
        kept = {name: it for name, it in digests.items() if is_within(name) and not is_litter(name)}
        kept.pop(CHECKSUMS, None)  # `sha256sum * > SHA256SUMS` can list it, as it was at that moment.
        return cls(kept, dict(re.findall(r"^# (\S+) is from (\S+)$", text, re.MULTILINE)))

    def write(self, path: Path) -> None:
        lines = [f"# {folder} is from {origin}" for folder, origin in sorted(self.origins.items())]
        lines += [f"{digest}  {name}" for name, digest in sorted(self.digests.items())]
        write_whole(path, "".join(f"{line}\n" for line in lines))
