"""The figures, against the symbols' own rows and arithmetic on the prices."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from tests.portfolios.books import DAYS, correlated_prices

MEASURES = ["volatility", "value_at_risk_95", "value_at_risk_99", "expected_shortfall_975"]


def change(desk, symbol, first, last):
    return desk.close(symbol, last) / desk.close(symbol, first) - 1


@pytest.mark.parametrize("model", ["", 'variance = "ensemble"'])
def test_one_position_agrees_with_its_symbols_row(desk, model):
    desk.set_up({"AAA": 2e6}, settings=f"[[models]]\n{model}")("run")
    own = desk.table("latest").row(0, named=True)
    assert desk.latest["volatility"] == pytest.approx(2e6 * own["volatility"] / 100)
    for name in MEASURES[1:]:
        assert desk.latest[name] == pytest.approx(-2e6 * np.expm1(-own[name] / 100), rel=2e-3)


def test_volatility_reflects_the_correlation_and_contributions_add_up(desk):
    book = {"AAA": 2e6, "BBB": 1e6, "CCC": -5e5}
    desk.set_up(book)("run")
    amounts = np.array(list(book.values())) * desk.table("latest")["volatility"].to_numpy() / 100
    covariance = (0.5 + 0.5 * np.eye(3)) * np.outer(amounts, amounts)
    parts = desk.table("portfolio_contributions")
    total = np.sqrt(covariance.sum())
    assert desk.latest["volatility"] == pytest.approx(total, rel=0.08)
    assert parts["volatility"].to_list() == pytest.approx(
        covariance.sum(0) / total, abs=0.06 * total
    )
    for name in "volatility", "expected_shortfall_975":
        assert parts[name].sum() == pytest.approx(desk.latest[name])
        assert parts[name][2] < 0
    assert (desk.latest["net_value"], desk.latest["gross_value"]) == (2.5e6, 3.5e6)


def test_a_perfect_hedge_has_no_risk(desk):
    one = correlated_prices(["AAA"])
    prices = pl.concat([one, one.with_columns(symbol=pl.lit("BBB"))])
    desk.set_up({"AAA": 1e6, "BBB": -1e6}, prices)("run")
    assert [desk.latest[name] for name in MEASURES] == pytest.approx([0] * 4, abs=1e-3)


def test_pnl_is_of_the_earlier_positions_and_the_change_is_split(desk):
    desk.set_up(f"date,symbol,value\n{DAYS[0]},AAA,1000\n{DAYS[-1]},AAA,3000\n").backfill(-2)
    before, now = desk.table("portfolio_forecasts")["value_at_risk_99"]
    assert desk.latest["pnl"] == pytest.approx(1000 * change(desk, "AAA", *DAYS[-2:]))
    assert desk.latest["change_from_trades"] == pytest.approx(now * 2 / 3)
    assert desk.latest["change_from_market"] == pytest.approx(now / 3 - before)


def test_a_book_that_is_closed_has_no_risk_and_its_last_pnl(desk):
    desk.set_up(f"date,symbol,value\n{DAYS[0]},AAA,1000\n{DAYS[-2]},AAA,0\n").backfill(-2)
    rows = desk.table("portfolio_forecasts")
    assert rows.select("value_at_risk_99", "status").rows() == [(0, "ok")] * 2
    assert rows["pnl"][0] == pytest.approx(1000 * change(desk, "AAA", *DAYS[-3:-1]))
    assert "0 positions" in desk("portfolio").out


@pytest.mark.parametrize(("pair", "power"), [("EUR/USD", 1), ("USD/EUR", -1)])
def test_a_foreign_position_is_converted_and_bears_the_rates_risk(desk, pair, power):
    prices = correlated_prices(["AAA", "FX"], correlation=0)
    dollars = prices.filter(symbol="FX")["close"] / 90
    quoted = prices.filter(symbol="FX").with_columns(close=dollars**power)
    desk.set_up(
        f"date,symbol,quantity,currency\n{DAYS[0]},AAA,1000,EUR\n",
        pl.concat([prices.filter(symbol="AAA"), quoted]),
        f'currency = "USD"\nexchange_rates = {{ "{pair}" = "FX" }}',
    )("run")
    values = 1000 * prices.filter(symbol="AAA")["close"] * dollars
    assert desk.latest["net_value"] == pytest.approx(values[-1])
    assert desk.latest["pnl"] == pytest.approx(values[-1] - values[-2])
    independent = values[-1] * np.hypot(*desk.table("latest")["volatility"]) / 100
    assert desk.latest["volatility"] == pytest.approx(independent, rel=0.1)


@pytest.mark.parametrize("adjusted", [False, True])
def test_a_quantity_is_carried_through_a_split(desk, adjusted):
    prices = correlated_prices(["AAA"]).with_columns(adj_close="close")
    split = prices.with_columns(pl.col("close") * (1 + 3 * (pl.col("date") < DAYS[-30])))
    stated = split.drop("adj_close").with_columns(split=1 + 3 * (pl.col("date") == DAYS[-30]))
    book = f"date,symbol,quantity\n{DAYS[-40]},AAA,100\n"
    desk.set_up(book, split if adjusted else stated)("run")
    assert desk.latest["net_value"] == pytest.approx(400 * prices["close"][-1])


def test_a_young_listing_keeps_its_risk_and_its_correlation(desk):
    prices = correlated_prices(["AAA", "BBB"], correlation=0.8)
    young = (pl.col("symbol") == "BBB") & (pl.col("date") < DAYS[-120])
    desk.set_up({"AAA": 1e6, "BBB": 1e6}, prices.remove(young))("run")
    one, other = 1e4 * desk.table("latest")["volatility"]
    assert desk.latest["n_scenarios"] == len(DAYS) - 1
    expected = np.sqrt(one**2 + other**2 + 1.6 * one * other)
    assert desk.latest["volatility"] == pytest.approx(expected, rel=0.05)
    assert desk.latest["reason"] == "fallback_positions: 50.0% of the book (BBB)"


def test_a_new_listing_counts_as_no_hedge(desk):
    prices = correlated_prices(["AAA", "BBB"], correlation=0.8)
    young = (pl.col("symbol") == "BBB") & (pl.col("date") < DAYS[-20])
    desk.set_up({"AAA": 1e6, "BBB": -1e6}, prices.remove(young))("run")
    assert desk.latest["volatility"] > 1e4 * np.hypot(*desk.table("latest")["volatility"])


def test_a_coins_weekend_falls_into_mondays_session(desk):
    every_day = [DAYS[0] + timedelta(n) for n in range((DAYS[-1] - DAYS[0]).days + 1)]
    prices = pl.concat([correlated_prices(["AAA"]), correlated_prices(["BTC"], every_day, seed=2)])
    desk.set_up({"AAA": 1, "BTC": 1e6}, prices).backfill(-6)
    rows, coin = desk.table("portfolio_forecasts"), desk.table("forecasts").filter(symbol="BTC")
    assert rows["as_of"].to_list() == DAYS[-6:]
    friday, monday = DAYS[-6:-4]
    assert (friday.weekday(), rows["previous_date"][1]) == (4, friday)
    assert rows["pnl"][1] == pytest.approx(1e6 * change(desk, "BTC", friday, monday), abs=1)
    own = 1e4 * coin.filter(pl.col("as_of").is_in([friday, monday]))["volatility"].to_numpy()
    assert rows["volatility"][:2].to_list() == pytest.approx(own * [np.sqrt(3), 1], rel=1e-3)
    desk.hold({"BTC": 1e6})
    desk("run")
    assert desk.table("portfolio_forecasts")["as_of"].to_list() == every_day[-8:]


def test_a_coin_in_another_currency_keeps_its_own_sessions(desk):
    every_day = [DAYS[0] + timedelta(n) for n in range((DAYS[-1] - DAYS[0]).days + 1)]
    rate = correlated_prices(["FX"]).with_columns(pl.col("close") ** 0.01)
    prices = pl.concat([rate, correlated_prices(["BTC"], every_day, seed=2)])
    book = f"date,symbol,value,currency\n{DAYS[0]},BTC,100,EUR\n"
    settings = 'currency = "USD"\nexchange_rates = { "EUR/USD" = "FX" }'
    desk.set_up(book, prices, settings).backfill(-6)
    rows, coin = desk.table("portfolio_forecasts"), desk.table("forecasts").filter(symbol="BTC")
    assert rows["as_of"].to_list() == every_day[-8:]
    in_percent = 100 * rows["volatility"] / rows["gross_value"]
    assert in_percent.to_list() == pytest.approx(coin["volatility"].to_list(), rel=0.01)


@pytest.mark.parametrize(
    ("book", "status", "reason"),
    [
        ({"AAA": 999, "NONE": -1}, "suspect", "no_forecast: 0.1% of the book (NONE)"),
        ({"AAA": 1, "NONE": 3}, "unavailable", "no_forecast: 75.0% of the book (NONE)"),
        ({"NONE": 3}, "unavailable", "no_forecast: 100.0% of the book (NONE)"),
        ({"AAA": 3, "CCC": 1}, "stale", "stale_positions: 25.0% of the book (CCC)"),
        ({"AAA": 99, "CCC": 1}, "ok", None),
    ],
)
def test_positions_set_the_status(desk, book, status, reason):
    halted = (pl.col("symbol") == "CCC") & (pl.col("date") > DAYS[-6])
    desk.set_up(book, correlated_prices().remove(halted))("run")
    assert [desk.latest[name] for name in ("as_of", "status", "reason")] == [
        DAYS[-1],
        status,
        reason,
    ]
    assert (desk.latest["value_at_risk_99"] is None) == (status == "unavailable")
    assert desk.table("portfolio_contributions").filter(as_of=DAYS[-1]).height == len(book)
    assert (reason or "; ok.") in desk("portfolio").out


def test_stresses_replay_the_prices(desk):
    book = {"AAA": 2e6, "BBB": -1e6}
    ranges = f"spring = [{DAYS[50]}, {DAYS[70]}], before = [1987-10-14, 1987-10-19]"
    desk.set_up(book, settings=f"stresses = {{ {ranges} }}")("run")
    rows = {row["scenario"]: row for row in desk.table("portfolio_stresses").iter_rows(named=True)}
    closes = np.array([desk.prices.filter(symbol=symbol)["close"] for symbol in book])
    for sessions in 1, 5, 21:
        pnl = list(book.values()) @ (closes[:, sessions:] / closes[:, :-sessions] - 1)
        row = rows[f"worst_{sessions}d"]
        assert (row["pnl"], row["missing_share"]) == (pytest.approx(pnl.min()), 0)
        assert row["first_date"] == DAYS[pnl.argmin() + 1]
        assert row["last_date"] == DAYS[pnl.argmin() + sessions]
    spring = sum(value * change(desk, symbol, DAYS[49], DAYS[70]) for symbol, value in book.items())
    assert rows["spring"]["pnl"] == pytest.approx(spring)
    assert [rows["before"][x] for x in ("pnl", "missing_share", "last_date")] == [
        None,
        1,
        date(1987, 10, 19),
    ]


def test_a_symbol_with_no_prices_in_a_stress_moves_with_the_others(desk):
    young = (pl.col("symbol") == "BBB") & (pl.col("date") < DAYS[100])
    stress = f"stresses = {{ spring = [{DAYS[50]}, {DAYS[70]}] }}"
    desk.set_up({"AAA": 3e6, "BBB": 1e6}, correlated_prices().remove(young), stress)("run")
    row = desk.table("portfolio_stresses").row(0, named=True)
    growth, (one, other, _) = (
        1 + change(desk, "AAA", DAYS[49], DAYS[70]),
        desk.table("latest")["volatility"],
    )
    assert row["pnl"] == pytest.approx(3e6 * (growth - 1) + 1e6 * (growth ** (other / one) - 1))
    assert row["missing_share"] == 0.25


def test_the_backtest_counts_the_breaches_and_the_command_prints_it_all(desk):
    desk.set_up({"AAA": 2e6, "BBB": -1e6}).backfill(-61)
    rows = desk.table("portfolio_forecasts")
    breaches = (-rows["pnl"][1:] > rows["value_at_risk_95"][:-1]).sum()
    test = desk.table("portfolio_backtests").filter(measure="value_at_risk_95", test="kupiec")
    assert test.select("n_obs", "breaches").row(0) == (60, breaches)
    out = desk("portfolio", "book").out
    assert (
        f"99% VaR {desk.latest['value_at_risk_99']:,.0f} on a gross value of 3,000,000; ok." in out
    )
    assert f"VaR 95% was breached in {breaches} of 60 sessions, with 3.0 expected" in out
    assert out.index("AAA") < out.index("BBB") < out.index("worst_21d")
    assert 'Did you mean "book"?' in desk("portfolio", "boo", status=2).err


def test_the_run_and_the_report_show_the_portfolio(desk):
    out = desk.set_up({"AAA": 2e6, "<b>": 1}).backfill(-8).out
    risk = f"{desk.latest['value_at_risk_99']:,.0f}"
    assert f"Portfolio book on {DAYS[-1]}: 99% VaR {risk}" in out
    desk("report")
    page = (desk.folder / "report/index.html").read_text()
    assert f"VaR 99%</span><b>{risk}</b>" in page
    assert "of the book (&lt;b&gt;)" in page
    assert "P&amp;L against the VaR" in page
