"""The `volmill` command."""

import importlib
import io
import os
import sys
from pathlib import Path

from schemas.errors import VolmillError
from volmill.arguments import parse


def main(argv: list[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    args = parse(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")

    from schemas.settings.project import Project

    try:
        if args.command == "demo":
            args.dir = args.folder or (args.dir if args.dir != "." else "volmill-demo")
        if args.command in ("demo", "init"):
            Path(args.dir).expanduser().mkdir(parents=True, exist_ok=True)
        project = Project.load(args.dir)
        status: int = importlib.import_module(f"volmill.commands.{args.module}").main(args, project)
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


def _fail(message: str, status: int) -> int:
    from reports.text.formatting import printable_lines

    print(printable_lines(message), file=sys.stderr)
    return status
