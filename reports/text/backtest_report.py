"""The text of `volmill backtest`: the tests, rankings, and what history is missing."""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from reports.text.backtests import WANTED_FORECASTS, format_overview, format_ranking, format_symbols
from reports.text.formatting import counted, printable, some_of
from reports.text.runs import backfill_command
from schemas.report import BacktestResults

_MOST_COMMANDS = 5
_MOST_NAMED = 20  # symbols in one command


def format_backtests(found: BacktestResults, pooled: bool, folder: str) -> str:
    """`folder` is the project's, as the user typed it."""
    tests = found.tests
    sections = format_overview(tests) if pooled else format_symbols(tests)
    if tests.is_empty():
        sections.append("No forecast has been scored yet.")
    for models, symbols in _comparable_models(found.pairs).items():
        if (scores := tests.filter(pl.col("symbol").is_in(symbols))).height:
            sections.append(format_ranking(scores, list(models)))
    if found.missing.height:
        sections.append(_backfill_advice(found.missing, folder))
    return "\n\n".join([*sections, *map(printable, _caveats(found))])


def _comparable_models(pairs: pl.DataFrame) -> dict[tuple[str, ...], list[str]]:
    """The sets of models that forecast the same returns, each with the symbols that it shares."""
    groups = defaultdict(list)
    by_series = pairs.group_by("symbol", "returns", maintain_order=True).agg("model")
    for symbol, _, models in by_series.iter_rows():
        if len(models) > 1:
            groups[tuple(models)].append(symbol)
    return groups


def _backfill_advice(missing: pl.DataFrame, folder: str) -> str:
    # One command for each end date, or a long-dead symbol would stretch the range for all.
    ranges = (
        missing.group_by("end")
        .agg("symbol", pl.min("start"))
        .sort(pl.col("symbol").list.len(), "end", descending=True)
    )
    lines = [
        f"Too little history for {counted(missing.height, 'symbol')}: the tests want a forecast "
        f"for each of the last {WANTED_FORECASTS} sessions. Make the missing ones with"
    ]
    elsewhere = [] if folder == "." else [f"--dir={folder}"]
    for end, symbols, start in ranges.head(_MOST_COMMANDS).iter_rows():
        named = symbols if len(symbols) <= _MOST_NAMED else []
        lines.append(f"  {printable(backfill_command(start, end, named, *elsewhere))}")
    if ranges.height > _MOST_COMMANDS:
        lines.append("and run this again for the rest.")
    lines.append("An earlier --start gives the tests more power.")
    return "\n".join(lines)


def _caveats(found: BacktestResults) -> Iterator[str]:
    """Name the symbols whose tests are thin or absent although no forecast is missing."""
    enough = found.tests.filter(pl.col("n_obs") >= WANTED_FORECASTS)
    thin = found.pairs.join(enough, on=["symbol", "model"], how="anti")
    if names := sorted(set(thin["symbol"]).difference(found.missing["symbol"])):
        yield (
            f"Fewer than {WANTED_FORECASTS} forecasts could be scored for {some_of(names)}: in the "
            "last sessions, prices were too few, frozen or set aside. Read those tests with care."
        )
    if names := sorted(set(found.symbols).difference(found.pairs["symbol"])):
        yield f"No model in volmill.toml covers {some_of(names)}."
