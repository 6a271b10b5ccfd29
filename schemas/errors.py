"""Errors that a user can mend. Anything else is a bug, and gets a traceback."""

import difflib
from collections.abc import Iterable, Mapping
from pathlib import Path


class VolmillError(Exception):
    """Bad usage, settings or input. The message names the cause and the fix."""

    exit_status = 2


class RunFailedError(VolmillError):
    """The set-up is sound, but the run could not do all of its job."""

    exit_status = 1


class SourceUnavailableError(RunFailedError):
    """A live source gave no usable reply; a later run may succeed."""


class DamageError(VolmillError):
    """Stored files are missing or unreadable."""

    def __init__(self, faults: Mapping[Path, str]) -> None:
        super().__init__(faults)
        self.faults = faults

    def __str__(self) -> str:
        lines = [f"{path} {fault}.\n" for path, fault in self.faults.items()]
        return "".join(lines) + (
            "Restore the data folder from a backup, or run `volmill check --repair`, which sets "
            "damaged files aside and makes again what it can."
        )


def suggestion(word: str, choices: Iterable[str], cutoff: float = 0.5) -> str:
    """A sentence, with a leading space, that names the nearest choice; empty if none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.casefold(), by_folded, n=1, cutoff=cutoff)
    return f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""
