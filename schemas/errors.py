"""Errors that a user can mend. Anything else is a bug, and gets a traceback."""


class VolmillError(Exception):
    """Bad usage, settings or input. The message names the cause and the fix."""

    exit_status = 2


class RunFailedError(VolmillError):
    """The set-up is sound, but the run could not do all of its job."""

    exit_status = 1


class SourceUnavailableError(RunFailedError):
    """A live source gave no usable reply; a later run may succeed."""
