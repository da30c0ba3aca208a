"""What the person on call can ask of a cluster, and do to it."""


class Refusal(Exception):
    """Ends a command with a sentence instead of a traceback."""
