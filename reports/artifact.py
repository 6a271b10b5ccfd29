"""A run's summary, as the markdown that Prefect's UI shows."""

import base64
import re
from collections.abc import Iterator, Sequence

import polars as pl

from reports.text.backfills import describe_request, describe_skips
from reports.text.formatting import counted, printable
from reports.text.portfolios import describe_portfolio
from reports.text.problems import find_problems
from reports.text.runs import describe_counts, describe_symbols
from reports.universe import BINS, binned, cross_sections, movers, unit_of
from schemas.backfill import BackfillOutcome
from schemas.report import Universe
from schemas.run import Run
from schemas.status import Problem, ProjectStatus

_PROBLEMS_SHOWN, _MOVERS_SHOWN, _SOURCES_SHOWN = 6, 10, 4
_PUNCTUATION = re.compile(r"((?:www\.|://|@)+)|([!-/:-@\[-`{-~])", re.IGNORECASE)


def format_run(run: Run) -> str:
    """The outcome, counts and timings."""
    dates = f"{run.start_date} to {run.as_of}" if run.start_date else run.as_of
    title = ", ".join(map(str, filter(None, (f"{run.flow.capitalize()} run", dates))))
    counts = {
        "Files read": run.files_read,
        "New prices": run.prices_added,
        "Corrected": run.prices_revised,
        "Rejected": run.rows_rejected,
        "Fits": run.n_fits,
        "Forecasts": run.n_forecasts,
        "Superseded": run.n_superseded,
    }
    parts = [
        f"# {title}: {run.status}",
        *(f"> {plain(line)}" for line in (run.message or "").splitlines()),
        _table(list(counts), [[f"{count:,}" for count in counts.values()]]),
        f"Took {(run.finished_at - run.started_at).total_seconds():.1f} s: ingestion "
        f"{run.ingest_seconds:.1f} s, fitting {run.fit_seconds:.1f} s, "
        f"publishing {run.publish_seconds:.1f} s.",
    ]
    return "\n\n".join(parts)


def format_results(state: ProjectStatus, universe: Universe) -> str:
    """How the published tables stand after the run."""
    parts = [
        f"**{describe_symbols(state)}:** {describe_counts(state.statuses)}.",
        *_problems(find_problems(state)),
        *_movers(universe),
        *(part for rows in cross_sections(universe)[:_SOURCES_SHOWN] for part in _chart(rows)),
    ]
    return "\n\n".join(parts)


def format_portfolios(latest: pl.DataFrame) -> str:
    """A paragraph for each row of `portfolio_latest`."""
    return "".join(f"{plain(describe_portfolio(row))}\n\n" for row in latest.iter_rows(named=True))


def format_backfill(state: ProjectStatus, outcome: BackfillOutcome) -> str:
    """What a backfill was asked for, what it did, and what it skipped."""
    rows = []
    for model in outcome.request.models:
        own = outcome.series.filter(model=model.name)
        first, last = own.select(pl.min("first"), pl.max("last")).row(0)
        total, wrote, not_ok = own.select(pl.sum("forecasts", "wrote", "not_ok")).row(0)
        counts = (f"{count:,}" for count in (own.height, wrote, total - wrote, not_ok))
        rows.append([plain(model.name), f"{first} to {last}" if first else "", *counts])
    header = ["Model", "Dates", "Symbols", "Forecasts written", "Left as they were", "Not ok"]
    parts = [
        "## Asked",
        plain(describe_request(outcome.request)),
        "## Done",
        _table(header, rows),
        "## Skipped",
        "\n".join(f"- {plain(line)}" for line in describe_skips(outcome)) or "No symbol.",
        *_problems(find_problems(state)),
    ]
    return "\n\n".join(parts)


def plain(text: str) -> str:
    """`text` as markdown that shows just that. Only a code span stops a bare link."""
    return _PUNCTUATION.sub(lambda m: f"`{m[1]}`" if m[1] else f"\\{m[2]}", printable(text))


def _problems(found: Sequence[Problem]) -> Iterator[str]:
    yield "## Needs attention" if found else "Nothing needs attention."
    for problem in found[:_PROBLEMS_SHOWN]:
        yield plain(" ".join(problem.text.splitlines()).strip())
        if problem.commands:
            yield "\n".join(f"    {printable(command)}" for command in problem.commands)
    if len(found) > _PROBLEMS_SHOWN:
        yield f"And {len(found) - _PROBLEMS_SHOWN:,} more; `volmill report` has all."


def _movers(universe: Universe) -> Iterator[str]:
    rows = []
    for row in movers(universe).head(_MOVERS_SHOWN).to_dicts():
        unit = unit_of(universe.models[row["model"]])
        figures = (f"{row[name]:#.3g}{unit}" for name in ("previous_volatility", "volatility"))
        names = plain(row["symbol"]), plain(row["model"])
        rows.append([*names, *figures, f"{row['change']:+.1f}%", row["cause"] or "", row["status"]])
    if rows:
        yield "## Biggest movers in daily volatility"
        yield _table(["Symbol", "Model", "Before", "Now", "Change", "Mostly from", "Status"], rows)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _chart(rows: pl.DataFrame) -> Iterator[str]:
    now = rows["annualized_volatility"]
    before = (now * rows["previous_volatility"] / rows["volatility"]).drop_nulls()
    yield f"## Annualised volatility under {plain(rows['model'][0])}: {plain(rows['source'][0])}"
    yield f"The median of {counted(len(now), 'symbol')} is {now.quantile(0.5, 'linear'):.1f}%."
    picture = base64.b64encode(_histogram(binned(now), binned(before)).encode()).decode()
    yield f"![Symbols by annualised volatility](data:image/svg+xml;base64,{picture})"


def _histogram(now: Sequence[int], before: Sequence[int]) -> str:
    """Drawn directly: importing a charting library would take longer than the whole summary."""
    floor, scale = 210, 150 / max(*now, *before)
    shapes = []
    for place, (label, count, earlier) in enumerate(zip(BINS, now, before, strict=True)):
        x, height, was = 22 + 52 * place, count * scale, earlier * scale
        shapes.append(
            f'<rect x="{x + 4}" y="{floor - was:.1f}" width="14" height="{was:.1f}" '
            'fill="#c4ccd6"/>'
            f'<rect x="{x + 19}" y="{floor - height:.1f}" width="28" height="{height:.1f}" '
            f'fill="#24608f"/><text x="{x + 33}" y="{floor - height - 5:.1f}">{count or ""}</text>'
            f'<text x="{x + 26}" y="{floor + 17}">{label}</text>'
        )
    earlier_key = '<tspan fill="#c4ccd6"> ■</tspan> a session earlier' if any(before) else ""
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" width="720" height="262" viewBox="0 0 720 262" '
        'font-family="sans-serif" font-size="13" text-anchor="middle" fill="#39434f">'
        '<rect width="720" height="262" rx="8" fill="#fff"/>'
        '<text x="22" y="26" text-anchor="start">Number of symbols: '
        f'<tspan fill="#24608f">■</tspan> now{earlier_key}</text>{"".join(shapes)}'
        f'<path d="M22 {floor}H698" stroke="#8993a0"/>'
        '<text x="360" y="250">Annualised volatility, %</text></svg>'
    )
