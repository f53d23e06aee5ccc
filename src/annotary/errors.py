"""Errors that stop a job. Each message gives the cause and the remedy."""


class AnnotaryError(Exception):
    """A problem that the user can fix."""


class InputError(AnnotaryError, ValueError):
    """A file, document or setting cannot be used as it stands."""


class ModelError(AnnotaryError):
    """The model can answer nothing at all: no key, no server, no weights."""
