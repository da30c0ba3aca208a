"""Every error that this package raises on purpose.

    TTSOperatorError
        InputError
            DocumentError
            CatalogError
            UnknownNameError
                UnknownVariantError
                UnknownHardwareError
            AudioFileError
            KeyFileError
        CommandError
        ClusterError
            ApiError
            ApplyError
            LeaseLostError
        CanaryError
            WaitLimitError
        ResponseError
            HttpStatusError
            StreamError
                NoTransportError
            ResponseLimitError
            WavError
        GatewayError
            RefusedError
            EngineFaultError
            CallerLeftError

The launcher is not here: it is copied into serving images alone, and has its own `Failure`.
"""

from typing import Literal

Fault = Literal["unreachable", "disconnected", "timeout", "engine_error", "empty", "silence", "wrong_format", "runaway"]


class TTSOperatorError(Exception):
    """The root of the tree."""


class InputError(TTSOperatorError):
    """The user's files or options cannot be used."""


class DocumentError(InputError):
    """The text is not usable YAML or JSON. The message says where and why."""


class CatalogError(InputError):
    """A recipe file cannot be used. The message names the file, the field and the fix."""


class UnknownNameError(InputError):
    """The catalog has nothing of this name."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause}; {fix}")
        self.cause = cause
        self.fix = fix


class UnknownVariantError(UnknownNameError):
    """No recipe has this name or hub id."""


class UnknownHardwareError(UnknownNameError):
    """No Hardware has this name."""


class AudioFileError(InputError):
    """A saved clip cannot be decoded, or is too long. The message says why."""


class KeyFileError(InputError):
    """A file of API keys cannot be used. The message names the file, and quotes no key."""


class CommandError(TTSOperatorError):
    """Ends a `ttsctl` command with a sentence instead of a traceback."""


class ClusterError(TTSOperatorError):
    """The Kubernetes API did not do what was asked."""


class ApiError(ClusterError):
    """The API server answered with an error status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class ApplyError(ClusterError):
    """A write of a child object failed. Status names it."""

    def __init__(
        self, message: str, *, revision: str | None = None, invalid: bool = False, transient: bool = False
    ) -> None:
        super().__init__(message)
        self.revision = revision
        """The revision that this holds up."""
        self.invalid = invalid
        """The spec is at fault, and not a quota or a policy."""
        self.transient = transient
        """A server error or a timeout, which the next try may not meet."""


class LeaseLostError(ClusterError):
    """This process is no longer the leader."""


class CanaryError(TTSOperatorError):
    """The canary cannot do its job, so the run says nothing about the server."""


class WaitLimitError(CanaryError):
    """The server asks for a longer wait than a run allows."""


class ResponseError(TTSOperatorError):
    """A speech server's response cannot be used."""


class HttpStatusError(ResponseError):
    """The server answered with an error status."""

    def __init__(self, status: int, message: str, retry_after: float | None = None) -> None:
        super().__init__(f"HTTP {status}: {message}")
        self.status = status
        self.retry_after = retry_after
        """The seconds after which the server asks to be tried again."""


class StreamError(ResponseError):
    """The server reported an error, or broke the protocol, after it had answered 200."""


class NoTransportError(StreamError):
    """The server accepted the request, and showed that it does not have the transport that was asked for."""


class ResponseLimitError(ResponseError):
    """The response has reached its size limit, so the client disconnects."""


class WavError(ResponseError):
    """The bytes cannot be read as audio."""


class GatewayError(TTSOperatorError):
    """A request through the gateway does not end in good audio."""


class RefusedError(GatewayError):
    """The caller gets this status and message."""

    def __init__(
        self, status: int, code: str, message: str, *, param: str | None = None, retry_after: int | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.param = param
        self.retry_after = retry_after


class EngineFaultError(GatewayError):
    """One engine's response cannot be used. The message is logged, so it never quotes the engine or the caller."""

    def __init__(
        self, fault: Fault, message: str, *, said: str = "", may_be_callers: bool = False, wrong_key: bool = False
    ) -> None:
        super().__init__(message)
        self.fault = fault
        self.wrong_key = wrong_key
        self.said = said
        """The engine's own words, for the caller alone."""
        self.may_be_callers = may_be_callers
        """On a WebSocket, the engine reports a bad request as it does a failure of its own."""


class CallerLeftError(GatewayError):
    """The caller has hung up, or has stopped reading."""
