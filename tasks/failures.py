"""Tasks that fail, and so show red in the UI, without stopping the run."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from schemas.errors import RunFailedError, VolmillError

Result = TypeVar("Result")


class PartialFailureError(RunFailedError):
    """A task did part of its job. The arguments are the message, and what it has to show."""

    def __str__(self) -> str:
        return str(self.args[0])


def result_of(call: Callable[[], Result]) -> Result:
    """A task's result, also if it failed in part."""
    try:
        return call()
    except PartialFailureError as failure:
        return cast(Result, failure.args[1])


def errors_of(check: Callable[..., None], *arguments: Any) -> list[VolmillError]:
    """The error of a task that only checks something."""
    try:
        check(*arguments)
    except VolmillError as error:
        return [error]
    return []


def combined(problems: Sequence[VolmillError], most: int = 20) -> VolmillError:
    """One error for all; it is bad input if any of them is."""
    lines = list(dict.fromkeys(map(str, problems)))
    if len(lines) > most:
        lines[most:] = [f"... and {len(lines) - most:,} more."]
    only_failures = all(isinstance(problem, RunFailedError) for problem in problems)
    return (RunFailedError if only_failures else VolmillError)("\n".join(lines))
