"""Errors that are not the server's."""


class CanaryTrouble(Exception):
    """The canary cannot do its job, so the run says nothing about the server."""


class BadInput(Exception):
    """The user's files or options cannot be used."""
