"""The commands and their options. Imports nothing heavy, so that --help is instant."""

import argparse
from datetime import date


def _iso_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a date such as 2024-03-28") from None


def _date_or_today(text: str) -> date | str:
    return text if text == "today" else _iso_date(text)


def _port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 65536:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)


def _symbol(text: str) -> str:
    if not text or text != text.strip() or not text.isprintable():
        raise argparse.ArgumentTypeError(f"{text!r} is not a symbol")
    return text


def _add_date_range(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument("--start", type=_iso_date, metavar="DATE", help=f"only {what} from then on")
    parser.add_argument("--end", type=_iso_date, metavar="DATE", help="and up to then, included")


def _add_shared_options(parser: argparse.ArgumentParser) -> None:
    # Suppressed defaults let these stand before or after the command.
    unset = argparse.SUPPRESS
    parser.add_argument("--dir", default=unset, help="the project folder (default: this one)")
    parser.add_argument("--verbose", action="store_true", default=unset, help="show Prefect's logs")


def parse(argv: list[str] | None) -> argparse.Namespace:
    """The parsed command line; `module` names the module in volmill.commands that runs it."""
    parser = argparse.ArgumentParser(
        prog="volmill",
        description="Daily prices in, exact point-in-time GARCH volatility tables out.",
        epilog="Start with `volmill demo`. Exit status: 0 success, 1 failed run, 2 bad input.",
    )
    _add_shared_options(parser)
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str, module: str | None = None) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(module=module or name)
        _add_shared_options(subparser)
        return subparser

    paths = "price files or folders (default: the configured sources, else the stored prices)"

    demo = command("demo", "make a project from bundled real prices, and run it")
    demo.add_argument("folder", nargs="?", metavar="DIR", help="default: volmill-demo")

    command("init", "write a commented volmill.toml")

    inspect = command("inspect", "show how files would be read, storing nothing")
    inspect.add_argument("paths", nargs="+", metavar="PATH")
    inspect.add_argument("--format", choices=["table", "csv"], default="table")

    run = command("run", "ingest prices, fit the new sessions and publish")
    run.add_argument("paths", nargs="*", metavar="PATH", help=paths)
    run.add_argument(
        "--as-of",
        type=_date_or_today,
        metavar="DATE",
        help="use no later price, and judge freshness by this date or `today` "
        "(default: the newest price's date)",
    )
    run.add_argument(
        "--reread",
        action="store_true",
        help="read every file again, and let in the rows that were undone or held back",
    )
    run.add_argument("--quiet", action="store_true", help="print nothing unless the run fails")

    backfill = command("backfill", "refit at every date in a range, from what was known then")
    backfill.add_argument("paths", nargs="*", metavar="PATH", help=paths)
    backfill.add_argument("--start", type=_iso_date, required=True, metavar="DATE")
    backfill.add_argument("--end", type=_iso_date, required=True, metavar="DATE", help="included")
    backfill.add_argument("--symbols", default="", metavar="A,B", help="default: all")
    backfill.add_argument("--models", default="", metavar="A,B", help="default: all")
    backfill.add_argument("--recompute", action="store_true", help="redo up-to-date rows too")
    backfill.add_argument(
        "--published", action="store_true", help="restate published dates only, and add none"
    )

    sql = command("sql", "query the published tables")
    sql.add_argument("query", metavar="QUERY")
    sql.add_argument("--format", choices=["table", "csv", "json"], default="table")

    summary = command("summary", "show a symbol's newest fit")
    summary.add_argument("symbol", metavar="SYMBOL")
    summary.add_argument("--model", metavar="NAME", help="default: each of the symbol's models")

    backtest = command("backtest", "show how the forecasts held up, and rank the models")
    backtest.add_argument("symbols", nargs="*", metavar="SYMBOL")
    _add_date_range(backtest, "the forecasts")

    portfolio = command("portfolio", "show a portfolio's risk, and what drives it")
    portfolio.add_argument("name", nargs="?", metavar="NAME", help="default: each")

    report = command("report", "write an HTML report with charts")
    report.add_argument("symbols", nargs="*", metavar="SYMBOL", help="redo only their pages")
    report.add_argument("--out", metavar="DIR", help="default: the `report` setting, else report/")

    command("status", "show freshness, the last runs and what needs attention")

    for name, meaning in ("accept", "the move was real"), ("exclude", "the move is no return"):
        settle = command(name, f"settle a price alert: {meaning}", module="settle")
        settle.add_argument("symbol", metavar="SYMBOL")
        settle.add_argument("date", type=_iso_date, metavar="DATE")

    command("undo", "take back the newest run that changed anything")

    remove = command("remove", "take a symbol's prices out, and keep them out", module="amend")
    rename = command("rename", "join a symbol's history and results to a new name", module="amend")
    delist = command("delist", "stop expecting a symbol's prices", module="amend")
    for amend in remove, rename, delist:
        amend.add_argument("symbol", metavar="OLD" if amend is rename else "SYMBOL")
        amend.set_defaults(start=None, end=None, new=None)
    _add_date_range(remove, "the prices")
    rename.add_argument("new", type=_symbol, metavar="NEW")

    check = command("check", "verify every stored file")
    check.add_argument(
        "--repair", action="store_true", help="set damaged files aside, and make their rows again"
    )

    retire = command("retire", "withdraw a model's results, so that its name can be reused")
    retire.add_argument("model", metavar="MODEL")

    serve = command("serve", "start the Prefect server, its UI and both deployments")
    serve.add_argument("--port", type=_port, default=4200, metavar="N", help="default: 4200")

    return parser.parse_args(argv, argparse.Namespace(dir=".", verbose=False))


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"volmill {version('volmill')}")
        parser.exit()
