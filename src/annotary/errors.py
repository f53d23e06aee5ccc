"""Errors that stop a job. Each message gives the cause and the remedy."""


class AnnotaryError(Exception):
    """A problem that the user can fix."""


class InputError(AnnotaryError, ValueError):
    """A file, document or setting cannot be used as it stands."""


class ModelError(AnnotaryError):
    """The model can answer nothing at all: no key, no server, no weights."""


class PausedError(AnnotaryError):
    """The job stopped short, and the same job run again goes on: a budget, a batch, a full disk."""


class PendingError(Exception):
    """A reply will come in a later run. What depends on it must wait; all else may go on."""
