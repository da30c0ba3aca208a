"""Decodes clips with the engine's own decoder, in a child process, before the engine is given them.

The engine drops a voice before it looks at the clip that replaces it. It also decodes a whole file before it checks
the length, which for an hour of Opus takes a gigabyte and holds up every caller.
"""

import contextlib
import io
import re
import subprocess
import sys
import threading

SHORTEST_SECONDS, LONGEST_SECONDS = 1, 30
_LIMIT_SECONDS = 60
_QUIETEST = 0.001
_SHORT_CHUNK = re.compile(r"(?:data|SSND) : (\d+) \(should be (\d+)\)")
_CUT_OGG = re.compile("lacks an end-of-stream|Junk after the last page")
# A WAV file that was written to a pipe gives a length near the largest in its header.
_UNKNOWN_LENGTH = 2**30


class ClipCheck:
    """The child starts with the first clip, and runs until `close`."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None

    def fault(self, clip: bytes) -> str:
        """Empty for a good clip. Raises ChildProcessError if no clip can be checked."""
        if not self._child:
            argv = [sys.executable, "-I", __file__]
            self._child = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            if not self._ask(b""):
                self.close()
                raise ChildProcessError(f"{sys.executable} cannot load soundfile, with which clips are checked")
        if answer := self._ask(b"%d\n" % len(clip) + clip):
            return answer.strip()
        self.close()
        return "the decoder crashed or hung on it; convert it to WAV"

    def close(self) -> None:
        if child := self._child:
            self._child = None
            child.kill()
            child.communicate()

    def _ask(self, question: bytes) -> str:
        child = self._child
        assert child and child.stdin and child.stdout
        timer = threading.Timer(_LIMIT_SECONDS, child.kill)
        timer.daemon = True
        timer.start()
        with contextlib.suppress(BrokenPipeError):
            child.stdin.write(question)
            child.stdin.flush()
        answer = child.stdout.readline()
        timer.cancel()
        return answer.decode()


def fault_of(clip: bytes) -> str:
    import soundfile

    try:
        with soundfile.SoundFile(io.BytesIO(clip)) as file:
            seconds, notes = file.frames / file.samplerate, file.extra_info
            # Asked for no more than its header gives, so a false length shows as a cut.
            samples = file.read(file.frames if seconds <= LONGEST_SECONDS else 0, "float32")
            missing = seconds - len(samples) / file.samplerate
    except soundfile.LibsndfileError as error:
        return f"it cannot be decoded ({error.error_string.rstrip('.')}); copy it again, or convert it to WAV"
    cut = any(int(has) + 1 < int(given) < _UNKNOWN_LENGTH for given, has in _SHORT_CHUNK.findall(notes))
    # The length of an MP3 file can be an estimate.
    if cut or _CUT_OGG.search(notes) or (seconds <= LONGEST_SECONDS and missing > seconds / 20):
        return "its end is missing; copy it again"
    if not SHORTEST_SECONDS <= seconds <= LONGEST_SECONDS:
        return f"it lasts {seconds:.1f} s; use a clip of {SHORTEST_SECONDS} to {LONGEST_SECONDS} s"
    if not _QUIETEST <= samples.max() - samples.min() < float("inf"):
        return "it is silent, or its samples are not numbers; record or export it again"
    return ""


if __name__ == "__main__":
    fault_of(b"")
    print("ready", flush=True)
    while size := sys.stdin.buffer.readline():
        print(fault_of(sys.stdin.buffer.read(int(size))), flush=True)
