"""The text of `volmill backtest`: the tests, comparisons, and what history is missing."""

from collections.abc import Iterator, Sequence

import polars as pl

from reports.text.backtests import WANTED_FORECASTS, WHOLE_HISTORY, format_overview, format_symbols
from reports.text.comparison import format_comparison
from reports.text.formatting import counted, printable, some_of
from reports.text.runs import backfill_command
from schemas.report import BacktestResults
from volatility.comparison import Comparison

_MOST_COMMANDS = 5
_MOST_NAMED = 20  # symbols in one command


def format_backtests(
    found: BacktestResults,
    comparisons: Sequence[Comparison],
    pooled: bool,
    dated: bool,
    folder: str,
) -> str:
    """`dated` says that the user chose the dates. `folder` is the project's, as they typed it."""
    whole = "chosen dates" if dated else WHOLE_HISTORY
    sections = (format_overview if pooled else format_symbols)(found.tests, whole)
    if found.tests.is_empty():
        sections.append(
            "No forecast of these dates can be scored."
            if dated
            else "No forecast has been scored yet."
        )
    else:
        sections += map(format_comparison, comparisons)
    if found.missing.height:
        sections.append(_backfill_advice(found.missing, dated, folder))
    return "\n\n".join([*sections, *map(printable, _caveats(found, dated))])


def _backfill_advice(missing: pl.DataFrame, dated: bool, folder: str) -> str:
    # One command for each end date, or a long-dead symbol would stretch the range for all.
    ranges = (
        missing.group_by("end")
        .agg("symbol", pl.min("start"))
        .sort(pl.col("symbol").list.len(), "end", descending=True)
    )
    sessions = "these dates" if dated else f"the last {WANTED_FORECASTS} sessions"
    lines = [
        f"Too little history for {counted(missing.height, 'symbol')}: the tests want a forecast "
        f"for each of {sessions}. Make the missing ones with"
    ]
    elsewhere = [] if folder == "." else [f"--dir={folder}"]
    for end, symbols, start in ranges.head(_MOST_COMMANDS).iter_rows():
        named = symbols if len(symbols) <= _MOST_NAMED else []
        lines.append(f"  {printable(backfill_command(start, end, named, *elsewhere))}")
    if ranges.height > _MOST_COMMANDS:
        lines.append("and run this again for the rest.")
    lines.append("An earlier --start gives the tests more power.")
    return "\n".join(lines)


def _caveats(found: BacktestResults, dated: bool) -> Iterator[str]:
    """Name the symbols whose tests are thin or absent although no forecast is missing."""
    enough = found.tests.filter(pl.col("n_obs") >= WANTED_FORECASTS)
    thin = found.pairs.join(enough, on=["symbol", "model"], how="anti")
    if names := sorted(set(thin["symbol"]).difference(found.missing["symbol"])):
        where = "the dates were too few, or" if dated else "in the last sessions,"
        yield (
            f"Fewer than {WANTED_FORECASTS} forecasts could be scored for {some_of(names)}: "
            f"{where} prices were too few, frozen or set aside. Read those tests with care."
        )
    if names := sorted(set(found.symbols).difference(found.pairs["symbol"])):
        yield f"No model in volmill.toml covers {some_of(names)}."
