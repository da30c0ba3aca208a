"""The ways in which the engine fails on purpose."""


class StartupError(Exception):
    """The engine cannot start. The message names the cause."""


class EngineError(Exception):
    """A stage could not finish a request."""


class RequestError(Exception):
    """The caller asked for something that cannot be served."""

    def __init__(self, message: str, status: int = 400, param: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.param = param
