"""What status says of the voice library, from what each pod says."""

from collections.abc import Iterator

from tts_operator.api.voice_library import LibraryStatus
from tts_operator.rollout.snapshot import Snapshot
from tts_operator.rollout.state import RolloutState, in_use

_MOST_NAMED = 20


def library_status(state: RolloutState, seen: Snapshot) -> LibraryStatus | None:
    """Of the stable revision, or of another while that has no library."""
    for revision in sorted(in_use(state), key=lambda it: it != state.stable):
        if pods := [it for it in seen.pods_of(revision).live if it.follows_library]:
            break
    else:
        return None
    pods.sort(key=lambda it: it.name)
    states = [found for it in pods if (found := seen.library_states.get(it.uid))]
    if not states:
        return seen.status.voice_library
    complete = [it for it in states if it.complete]
    # An old pod adds that it keeps the earlier clip. What a new pod says is the more urgent.
    clips = sorted((it for each in complete for it in each.skipped), key=lambda it: (it.file, -len(it.cause)))
    skipped = list({it.file: it for it in clips}.values())
    return LibraryStatus(
        voices=min((it.voices for it in complete), default=0),
        skipped_count=max([len(skipped), *(it.skipped_count for it in complete)]),
        skipped=skipped[:_MOST_NAMED],
        error=next((it.error for it in states if it.error), None),
    )


def library_warnings(library: LibraryStatus | None) -> Iterator[str]:
    if library and library.error:
        yield f"spec.voiceLibrary: {library.error}"
    if library and library.skipped:
        more = library.skipped_count - 1
        rest = f" and {more} more" if more else ""
        yield f"spec.voiceLibrary: skipped {library.skipped[0].file}{rest}; status.voiceLibrary has the cause"
