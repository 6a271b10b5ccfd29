"""What the team is told after a night."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from reports.text.formatting import printable, printable_lines
from reports.text.runs import describe_counts, describe_symbols
from schemas.run import Run
from schemas.status import Problem, ProjectStatus

_PROBLEMS_SHOWN = 10
_LONGEST_CAUSE = 1500  # characters, so that its command fits a chat message of 2,000
# Chat services read mentions and masked links even in plain text. An invisible space stops them.
_MARKUP = re.compile(r"<(?=[!@#]|\w+:)|@(?=(?:all|channel|everyone|here|room)\b)|\](?=\()")


@dataclass(frozen=True)
class Message:
    """Plain text. `kind` chooses its colour or icon."""

    kind: Literal["failure", "warning", "success"]
    title: str
    body: str


def format_message(
    project: str, run: Run, state: ProjectStatus | None, new: Sequence[Problem], where: str
) -> Message:
    """The outcome and its cause, what newly needs attention, and the commands that mend them."""
    night = f"the night of {run.as_of}" if run.as_of else "the nightly run"
    kind: Literal["failure", "warning", "success"]
    if run.status == "completed":
        kind, outcome = ("warning", "needs attention") if new else ("success", "went well")
        parts = []
    else:
        kind, outcome = "failure", "failed" if run.status == "failed" else "was cancelled"
        again = f"volmill run --as-of {run.as_of}" if run.as_of else "volmill run"
        cause = run.message or ""
        if len(cause) > _LONGEST_CAUSE:
            cause = f"{cause[:_LONGEST_CAUSE]}... `volmill status` has the rest."
        parts = [_with_commands(Problem(cause, (again,)))]
    parts += map(_with_commands, new[:_PROBLEMS_SHOWN])
    if len(new) > _PROBLEMS_SHOWN:
        parts.append(f"And {len(new) - _PROBLEMS_SHOWN:,} more; `volmill report` has all.")
    if state:
        parts.append(f"Published: {describe_symbols(state)}, {describe_counts(state.statuses)}.")
    parts.append(f"The project is {printable(where)}.")
    title = f"volmill {printable(project)}: {night} {outcome}"
    return Message(kind, _inert(title), _inert("\n\n".join(parts)))


def _with_commands(problem: Problem) -> str:
    commands = (f"    {printable(command)}" for command in problem.commands)
    return "\n".join([printable_lines(problem.text), *commands])


def _inert(text: str) -> str:
    return _MARKUP.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)
