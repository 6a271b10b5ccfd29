"""A portfolio's risk, as text."""

from typing import Any

import polars as pl

from reports.text.formatting import counted, format_table, printable
from schemas.report import PortfolioRisk

TOP_CONTRIBUTORS = 10

MEASURES = {
    "volatility": "Volatility",
    "value_at_risk_95": "VaR 95%",
    "value_at_risk_99": "VaR 99%",
    "expected_shortfall_975": "ES 97.5%",
}


def money(amount: float | None, signed: bool = False) -> str:
    """Whole units, and cents where the amount is small."""
    if amount is None:
        return ""
    return f"{amount:{'+' * signed}z,.{0 if abs(amount) >= 1000 else 2}f}"


def describe_portfolio(latest: dict[str, Any]) -> str:
    """One line for a row of `portfolio_latest`."""
    status = latest["status"] + f" ({latest['reason']})" * bool(latest["reason"])
    if latest["value_at_risk_99"] is None:
        return printable(f"Portfolio {latest['portfolio']}: {status}.")
    unit = f" {latest['currency']}" * bool(latest["currency"])
    return printable(
        f"Portfolio {latest['portfolio']} on {latest['as_of']}: 99% VaR "
        f"{money(latest['value_at_risk_99'])}{unit} on a gross value of "
        f"{money(latest['gross_value'])}; {status}."
    )


def describe_positions(latest: dict[str, Any]) -> str:
    """What was valued, and with which model."""
    if latest["as_of"] is None:
        return ""
    return (
        f"{counted(latest['n_positions'], 'position')} of {latest['positions_date']}, with a net "
        f"value of {money(latest['net_value'])}, under {latest['model']}."
    )


def describe_change(latest: dict[str, Any]) -> str:
    """The P&L, and what has changed the VaR."""
    if latest["pnl"] is None:
        return ""
    text = f"Since {latest['previous_date']}: P&L {money(latest['pnl'], True)}"
    if latest["change_from_market"] is not None:
        total, trades, market = (
            money(latest[name], True)
            for name in ("value_at_risk_change", "change_from_trades", "change_from_market")
        )
        text += f"; 99% VaR {total}, of which trades {trades} and market or revisions {market}"
    return f"{text}."


def describe_backtest(risk: PortfolioRisk) -> list[str]:
    """A sentence for each VaR."""
    return [
        f"{MEASURES[test['measure']]} was breached in {test['breaches']:,} of "
        f"{counted(test['n_obs'], 'session')}, with {test['expected_breaches']:.1f} expected: "
        f"{test['zone']}."
        for test in risk.backtests.filter(test="traffic_light").iter_rows(named=True)
    ]


def top_contributors(risk: PortfolioRisk) -> pl.DataFrame:
    """The largest parts of the ES either way, then the rest in one row; each with its `share`."""
    shortfall, total = pl.col("expected_shortfall_975"), risk.latest["expected_shortfall_975"]
    rows = risk.contributions.drop_nulls("expected_shortfall_975")
    if not total:
        return rows.clear()
    ranked = rows.sort(shortfall.abs(), descending=True, maintain_order=True)
    top, rest = ranked.head(TOP_CONTRIBUTORS), ranked.slice(TOP_CONTRIBUTORS)
    top = top.sort(shortfall, descending=True, maintain_order=True)
    if rest.height:
        others = pl.lit(counted(rest.height, "other")).alias("symbol")
        top = pl.concat([top, rest.select(others, pl.col(pl.Float64).sum())], how="diagonal")
    return top.with_columns(share=shortfall / total)


def format_portfolio(risk: PortfolioRisk) -> str:
    """The risk, its change, its top contributors, the stresses and the backtest."""
    latest = risk.latest
    parts = [f"{describe_portfolio(latest)}\n{describe_positions(latest)}".strip()]
    if latest["volatility"] is not None:
        amounts = [money(latest[name]) for name in MEASURES]
        parts.append(_table({"Next session": list(MEASURES.values()), "Amount": amounts}))
    parts += describe_change(latest), _contributors(top_contributors(risk)), _stresses(risk)
    return "\n\n".join(filter(None, [*parts, "\n".join(describe_backtest(risk))]))


def _contributors(top: pl.DataFrame) -> str:
    if top.is_empty():
        return ""
    return _table(
        {
            "Top contributors": top["symbol"].to_list(),
            "Value": list(map(money, top["value"])),
            "Volatility": list(map(money, top["volatility"])),
            "ES 97.5%": list(map(money, top["expected_shortfall_975"])),
            "Share of ES": [f"{share:z.1%}" for share in top["share"]],
            "Status": top["status"].to_list(),
        }
    )


def _stresses(risk: PortfolioRisk) -> str:
    rows = risk.stresses
    if rows.is_empty():
        return ""
    return _table(
        {
            "Stress": rows["scenario"].to_list(),
            "From": rows["first_date"].to_list(),
            "To": rows["last_date"].to_list(),
            "P&L": [money(pnl, True) for pnl in rows["pnl"]],
            "Without prices then": [f"{share:.1%}" for share in rows["missing_share"]],
        }
    )


def _table(columns: dict[str, list[Any]]) -> str:
    """Every column but the first to the right."""
    cells = {name: ["" if x is None else str(x) for x in own] for name, own in columns.items()}
    for name, own in list(cells.items())[1:]:
        width = max(map(len, [name, *own]))
        cells[name] = [cell.rjust(width) for cell in own]
    return format_table(pl.DataFrame(cells))
