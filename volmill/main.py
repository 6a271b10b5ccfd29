"""The `volmill` command."""

import importlib
import io
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from schemas.errors import VolmillError
from volmill.arguments import parse


def main(argv: list[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    args = parse(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")

    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # looking for them reads every package
    from schemas.settings.project import Project

    try:
        if args.command == "demo":
            args.dir = args.folder or (args.dir if args.dir != "." else "volmill-demo")
        if args.command in ("demo", "init"):
            Path(args.dir).expanduser().mkdir(parents=True, exist_ok=True)
        with _on_record(args):
            project = Project.load(args.dir)
            command = importlib.import_module(f"volmill.commands.{args.module}")
            status: int = command.main(args, project)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough; Python would try to flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except VolmillError as error:
        return _fail(str(error), error.exit_status)
    except OSError as error:
        return _fail(f"{error}\nMend that and run the command again; no result was lost.", 1)
    except KeyboardInterrupt:
        return _fail("Interrupted. The same command will carry on from here.", 130)
    return status


@contextmanager
def _on_record(args: Namespace) -> Iterator[None]:
    """A run that ends before its flow starts, as on its settings or a SIGTERM, is on record too."""
    if (flow := {"run": "nightly", "backfill": "backfill"}.get(args.command)) is None:
        yield
        return
    from flows.outcome import concluded
    from schemas.run import Run

    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with concluded(args.dir, Run(run_id=str(uuid4()), flow=flow), _print_error):
            yield
    finally:
        signal.signal(signal.SIGTERM, usual)


def _fail(message: str, status: int) -> int:
    _print_error(message)
    return status


def _print_error(message: str) -> None:
    from reports.text.formatting import printable_lines

    print(printable_lines(message), file=sys.stderr)
