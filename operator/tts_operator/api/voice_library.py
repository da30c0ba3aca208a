"""A voice library: where it is, what a pod says of it, and what status says."""

from pydantic import ConfigDict, Field

from tts_operator.api.base import Model
from tts_operator.api.fields import ObjectName, rules
from tts_operator.api.s3 import S3Source


class LibraryClaim(Model):
    """A folder on a volume."""

    claim_name: ObjectName
    """A PersistentVolumeClaim that every pod can mount. It is mounted read-only."""
    sub_path: str | None = Field(None, max_length=1024)
    """The folder within the volume."""


class VoiceLibrary(Model):
    """A folder of clips, each as NAME.wav beside its transcript NAME.txt. Running pods follow its changes."""

    model_config = ConfigDict(
        json_schema_extra=rules(
            ("has(self.persistentVolumeClaim) != has(self.s3)", "set exactly one of persistentVolumeClaim and s3")
        )
    )

    persistent_volume_claim: LibraryClaim | None = None
    """A folder on a volume."""
    s3: S3Source | None = None
    """A folder in an S3-compatible store."""


class SkippedClip(Model):
    """A clip of the voice library that is not installed."""

    file: str
    """The clip's file."""
    cause: str
    """What is wrong, and the fix."""


class LibraryStatus(Model):
    """What the pods have made of the voice library."""

    voices: int = 0
    """Voices of the library on the serving pod that has the fewest."""
    skipped_count: int = 0
    """Clips that are skipped."""
    skipped: list[SkippedClip] = []
    """The first 20 of them."""
    error: str | None = None
    """What is wrong with the library as a whole. While it cannot be read, pods keep the voices that they have."""


class LibraryState(LibraryStatus):
    """From one pod's launcher to the operator, which ignores keys that it does not know."""

    complete: bool = False
    """The engine has been given every good voice once."""


SIDECAR = "tts-voices"
STATE_PREFIX = "tts-voices-state: "
"""Opens a line of the sidecar's log that holds a `LibraryState`."""
