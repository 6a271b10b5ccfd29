"""What needs a person, as the pages show it: problems, price alerts and silent symbols."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta

import polars as pl

from reports.site.statistical_tests import Row
from reports.text.problems import command_on
from schemas.report import Overview

RECENT = timedelta(days=30)  # for an alert on the front page

_SILENCES = ("frozen_price", "no_new_price")
# The pages have their own way to show these.
_SHOWN_APART = ("portfolio:", *(f"{reason}:" for reason in _SILENCES))


class Attention:
    """Worked out once for all pages."""

    def __init__(self, overview: Overview) -> None:
        state, latest = overview.state, overview.universe.latest
        self.problems = [
            problem
            for problem in overview.problems
            if not any(key.startswith(_SHOWN_APART) for key in problem.keys[:1])
        ]
        self.by_symbol = defaultdict(list)
        for problem in self.problems:
            for symbol in problem.symbols:
                self.by_symbol[symbol].append(problem)
        self.portfolios = state.portfolios.remove(status="fallback").to_dicts()
        self._decided = set(state.decided["symbol", "date"].rows())
        self._frozen = set(latest.select("symbol", "frozen_since").drop_nulls().rows())
        self.silent = {row["symbol"]: row for row in _silent(latest)}
        keys = {key for problem in overview.problems for key in problem.keys}
        self.newly_silent: list[Row] = []
        self.long_silent: list[Row] = []
        for symbol, row in self.silent.items():
            is_problem = f"{row['reason']}:{symbol}" in keys
            (self.newly_silent if is_problem else self.long_silent).append(row)
        # Dividends are routine, and would bury the rest.
        order = pl.col("kind") == "dividend", -pl.col("date").to_physical(), "symbol"
        self.recent_alerts = self.with_states(overview.recent_alerts.sort(order).to_dicts())

    @property
    def count(self) -> int:
        """How many things need a person."""
        return len(self.problems) + len(self.portfolios) + len(self.newly_silent)

    def with_states(self, alerts: Iterable[Row]) -> list[Row]:
        """Alerts with their `state`. `settled` alone only says that no decision is awaited."""

        def state(alert: Row) -> str:
            key = alert["symbol"], alert["date"]
            if not alert["settled"]:
                return "awaits a run" if key in self._decided else "open"
            return "still frozen" if key in self._frozen else "settled"

        return [alert | {"state": state(alert)} for alert in alerts]


def _silent(latest: pl.DataFrame) -> list[Row]:
    """Frozen and stopped symbols, the most recent first."""
    is_frozen = pl.col("reason") == "frozen_price"
    rows = (
        latest.filter(pl.col("reason").is_in(_SILENCES))
        .sort("status", maintain_order=True)  # a stale row before one with no forecast
        .unique("symbol", keep="first")
        .select(
            "symbol",
            "reason",
            since=pl.coalesce(pl.when(is_frozen).then("frozen_since"), "as_of"),
        )
        .sort("since", "symbol", descending=[True, False])
    )
    return [row | {"command": command_on("delist", row["symbol"])} for row in rows.to_dicts()]
