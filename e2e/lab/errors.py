"""The two ways in which the lab fails."""


class LabError(Exception):
    """A step failed. The message names it and quotes what it printed."""


class Unavailable(LabError):
    """This machine cannot run the lab. The message is one line that says what is needed."""
