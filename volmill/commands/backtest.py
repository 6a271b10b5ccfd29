"""`volmill backtest`: how the forecasts held up, and which model did best."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from reports.text.backtests import format_overview, format_ranking, format_symbols
from reports.text.formatting import counted, printable, some_of
from reports.text.runs import backfill_command
from schemas.settings.model import Model
from schemas.settings.project import Project
from warehouse.queries.results import Results

_WANTED = 250  # scored forecasts
_MOST_COMMANDS = 5
_MOST_NAMED = 20  # symbols in one command

# Each symbol's sessions among its last 251 that some model has no forecast for. The newest
# forecast has no outcome yet, hence the one extra. The bounds let DuckDB skip most files.
_GAPS = """
    WITH pairs AS (SELECT unnest($symbols) AS symbol, unnest($models) AS model),
    sessions AS (
        SELECT symbol, unnest(max(date, $count)) AS as_of
        FROM prices SEMI JOIN pairs USING (symbol)
        WHERE symbol BETWEEN $first AND $last GROUP BY symbol
    ),
    published AS (
        SELECT symbol, model, as_of FROM forecasts
        WHERE symbol BETWEEN $first AND $last AND as_of >= (SELECT min(as_of) FROM sessions)
    )
    SELECT symbol, min(as_of) AS start, max(as_of) AS "end"
    FROM pairs JOIN sessions USING (symbol) ANTI JOIN published USING (symbol, model, as_of)
    GROUP BY symbol ORDER BY symbol
"""


def main(args: Namespace, project: Project) -> int:
    """Print the tests of the named symbols, or of all of them pooled."""
    models = {model.name: model for model in project.settings.models}
    with Results.open(project.data_path) as results:
        results.require_symbols(args.symbols)
        known = results.query("SELECT DISTINCT symbol FROM latest ORDER BY symbol")["symbol"]
        symbols: list[str] = sorted(set(args.symbols)) or known.to_list()
        pairs = pl.DataFrame(
            [
                (symbol, name)
                for name, model in models.items()
                for symbol in sorted(set(symbols).intersection(model.symbols or symbols))
            ],
            {"symbol": pl.String, "model": pl.String},
            orient="row",
        )
        tests = results.query(
            "FROM backtests WHERE symbol IN (SELECT unnest(?::VARCHAR[]))", [symbols]
        ).join(pairs, on=pairs.columns, how="semi")
        params = {"symbols": pairs["symbol"].to_list(), "models": pairs["model"].to_list()}
        bounds = {"first": min(symbols, default=""), "last": max(symbols, default="")}
        gaps = results.query(_GAPS, params | bounds | {"count": _WANTED + 1})

    sections = format_symbols(tests) if args.symbols else format_overview(tests)
    if tests.is_empty():
        sections.append("No forecast has been scored yet.")
    for rivals, shared in _contests(pairs, models).items():
        if (scores := tests.filter(pl.col("symbol").is_in(shared))).height:
            sections.append(format_ranking(scores, list(rivals)))
    if gaps.height:
        sections.append(_backfill_advice(gaps, args.dir))
    sections.extend(_beyond_backfill(symbols, pairs, tests, gaps))
    print("\n\n".join(sections))
    return 0


def _contests(pairs: pl.DataFrame, models: dict[str, Model]) -> dict[tuple[str, ...], list[str]]:
    """The sets of models that forecast the same returns, each with the symbols that it shares."""
    rivals = defaultdict(list)
    for symbol, name in pairs.iter_rows():
        rivals[symbol, models[name].returns].append(name)
    contests = defaultdict(list)
    for (symbol, _), names in rivals.items():
        if len(names) > 1:
            contests[tuple(names)].append(symbol)
    return contests


def _backfill_advice(gaps: pl.DataFrame, folder: str) -> str:
    # One command for each end date, or a long-dead symbol would stretch the range for all.
    ranges = (
        gaps.group_by("end")
        .agg("symbol", pl.min("start"))
        .sort(pl.col("symbol").list.len(), "end", descending=True)
    )
    lines = [
        f"Too little history for {counted(gaps.height, 'symbol')}: the tests want a forecast for "
        f"each of the last {_WANTED} sessions. Make the missing ones with"
    ]
    elsewhere = [] if folder == "." else [f"--dir={folder}"]
    for end, symbols, start in ranges.head(_MOST_COMMANDS).iter_rows():
        named = symbols if len(symbols) <= _MOST_NAMED else []
        lines.append(f"  {printable(backfill_command(start, end, named, *elsewhere))}")
    if ranges.height > _MOST_COMMANDS:
        lines.append("and run this again for the rest.")
    lines.append("An earlier --start gives the tests more power.")
    return "\n".join(lines)


def _beyond_backfill(
    symbols: list[str], pairs: pl.DataFrame, tests: pl.DataFrame, gaps: pl.DataFrame
) -> Iterator[str]:
    """Name the symbols whose tests are thin or absent although no forecast is missing."""
    enough = tests.filter(pl.col("n_obs") >= _WANTED)
    thin = pairs.join(enough, on=pairs.columns, how="anti").join(gaps, on="symbol", how="anti")
    if names := sorted(set(thin["symbol"])):
        yield printable(
            f"Fewer than {_WANTED} forecasts could be scored for {some_of(names)}: in the last "
            "sessions, prices were too few, frozen or set aside. Read those tests with care."
        )
    if names := sorted(set(symbols).difference(pairs["symbol"])):
        yield printable(f"No model in volmill.toml covers {some_of(names)}.")
