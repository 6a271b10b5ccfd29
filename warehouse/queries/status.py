"""The queries behind `status`, and behind the line that ends a run."""

from pathlib import Path

from schemas.run import Run
from schemas.status import ProjectStatus
from warehouse import unpublished_runs
from warehouse.queries.results import Results

RECENT_RUNS = 50

_SCHEDULES = """
    SELECT DISTINCT target_date, week_mask, calendar
    FROM _heads SEMI JOIN latest USING (symbol, model) WHERE as_of = ? AND target_date NOT NULL
"""
_OPEN_ALERTS = """
    SELECT symbol, date, kind, evidence FROM price_alerts
    WHERE NOT settled AND symbol IN (SELECT symbol FROM latest WHERE status = 'suspect')
    ORDER BY date DESC, symbol
"""
# The next night makes the rows that are due, and `latest` says so.
_OUTDATED = """
    SELECT symbol, model, min(as_of) AS first, max(as_of) AS last, count(*) AS n
    FROM _outdated SEMI JOIN latest USING (symbol, model)
    WHERE due IS NOT true GROUP BY ALL ORDER BY symbol
"""


def status_counts(results: Results) -> dict[str, int]:
    """Rows of `latest` by status."""
    return dict(results.query("SELECT status, count(*) FROM latest GROUP BY ALL").iter_rows())


def read_run(results: Results, run_id: str) -> Run | None:
    """A run's record, if it published more than its own failure."""
    published = "status = 'completed' OR run_id IN (SELECT run_id FROM latest_history)"
    rows = results.query(f"FROM runs WHERE run_id = ? AND ({published})", [run_id]).to_dicts()
    return Run(**rows[0]) if rows else None


def read_status(results: Results, data: Path) -> ProjectStatus:
    """The state of a snapshot, which must be open with its private tables."""
    published = results.query("FROM runs ORDER BY started_at DESC LIMIT ?", [RECENT_RUNS])
    runs = {row["run_id"]: Run(**row) for row in published.to_dicts()}
    runs |= {run.run_id: run for run in unpublished_runs.entries(data).values()}
    as_of, symbols = results.query("SELECT max(as_of), count(DISTINCT symbol) FROM latest").row(0)
    return ProjectStatus(
        as_of=as_of,
        schedules=results.query(_SCHEDULES, [as_of]),
        symbols=symbols,
        statuses=status_counts(results),
        runs=sorted(runs.values(), key=lambda run: run.started_at, reverse=True),
        not_ok=results.query(
            "SELECT symbol, model, as_of, status, reason FROM latest WHERE status <> 'ok' "
            "ORDER BY symbol, model"
        ),
        open_alerts=results.query(_OPEN_ALERTS),
        outdated=results.query(_OUTDATED),
        rejections=results.query(
            "SELECT reason, count(*) AS n FROM rejected_prices GROUP BY ALL ORDER BY n DESC, reason"
        ),
        portfolios=results.query(
            "SELECT portfolio, status, reason FROM portfolio_latest WHERE status <> 'ok' "
            "ORDER BY portfolio"
        ),
        first_run=results.query("SELECT min(started_at)::DATE FROM runs").item(),
    )
