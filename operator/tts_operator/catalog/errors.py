"""What can go wrong with the catalog."""


class BadCatalog(ValueError):
    """A recipe file cannot be used. The message names the file, the field and the fix."""


class UnknownVariant(ValueError):
    """No recipe has this name or hub id."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause}; {fix}")
        self.cause = cause
        self.fix = fix
