"""The morning's questions: is anything wrong, what is the book's risk, what moved and why."""

import re
import shutil
from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy.stats import rankdata
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.tsa.stattools import acf

from reports.universe import CAUSE, with_source_names
from schemas.report import Universe
from schemas.settings.project import Project
from schemas.settings.top_level import Settings
from tests.harness import Mill, simulated_prices
from tests.report.awkward import (
    as_drawn,
    awkward_prices,
    charts,
    section,
    source,
    table,
    words,
)

DAYS = awkward_prices()["date"].unique().sort()


def latest(mill, symbol, model="garch"):
    return mill.table("latest").filter(symbol=symbol, model=model).row(0, named=True)


def test_the_questions_come_in_order(awkward):
    assert re.findall("<h2>(.*?)</h2>", source(awkward))[:3] == [
        "Is anything wrong?",
        "What is the book's risk?",
        "What moved, and why?",
    ]


def test_a_page_says_why_its_forecast_moved(mill):
    prices = simulated_prices(["AAA"], days=400)
    mill("run", mill.write(prices[:-1]))
    corrected = pl.when(pl.int_range(pl.len()) == 397).then(1.02).otherwise(1)
    mill("run", mill.write(prices.with_columns(pl.col("close") * corrected)))
    mill("report")
    row, said = latest(mill, "AAA"), words(source(mill, "AAA"))
    parts = [row[f"change_from_{part}"] for part in ("revisions", "market", "refit")]
    assert all(parts)
    figures = re.search(
        r"A session earlier (\S+) Revised prices and decisions (\S+) The market: the last return "
        r"(\S+) The refit: new coefficients (\S+) Now (\S+)",
        said,
    ).groups()
    expected = [row["previous_volatility"], *parts, row["volatility"]]
    assert list(map(float, figures)) == as_drawn(expected, 3)
    move = 100 * np.log(prices["close"][-1] / prices["close"][-2])
    assert f"The last log return, on {prices['date'][-1]}, was {move:+#.3g}%, or" in said
    cause = ["revisions or decisions", "the market", "the refit"][np.abs(parts).argmax()]
    assert f"mostly from {cause}." in said


def test_a_part_that_worked_against_the_change_is_not_its_cause():
    parts = pl.DataFrame(
        [(-0.10, 0.07, 0.06), (0.10, -0.06, -0.07), (-0.10, 0.07, 0.0), (0.0, 0.0, 0.0)],
        [f"change_from_{part}" for part in ("market", "refit", "revisions")],
        orient="row",
    )
    causes = parts.with_columns(volatility_change=pl.sum_horizontal(pl.all())).select(CAUSE)
    assert causes["cause"].to_list() == ["the refit", "revisions or decisions", "the market", None]


def test_a_large_log_return_is_not_taken_for_the_change_in_price(mill):
    closes = (prices := simulated_prices(["AAA"], days=60))["close"]
    mill("run", mill.write(prices.with_columns(closes.scatter(59, 0.47 * closes[-2]))))
    mill("report")
    assert "was -75.5% (the price went to 0.470x), or" in words(source(mill, "AAA"))
    assert "a log return of -69% is a halving" in words(section(source(mill), "changes"))


def test_the_better_model_has_the_lower_loss_on_the_same_sessions(awkward):
    losses = awkward.sql("""
        SELECT f.model, count(*) AS n,
               avg(ln(f.volatility ^ 2) + (n.daily_return / f.volatility) ^ 2) AS qlike
        FROM forecasts f JOIN forecasts n
            ON (n.symbol, n.model, n.previous_date) = (f.symbol, f.model, f.as_of)
        WHERE f.symbol = 'AAA' GROUP BY ALL ORDER BY qlike
    """)
    (best, count, least), (other, _, loss) = losses.rows()
    assert (
        f"The better model so far is {best}: over the same {count} sessions, its QLIKE loss is "
        f"{loss - least:#.2g} below that of {other}."
    ) in words(source(awkward, "AAA"))


def test_a_zone_and_a_better_model_take_250_forecasts_on_every_page(mill):
    mill.configure('[[models]]\n[[models]]\nname = "ewma"\nvariance = "ewma"')
    prices = simulated_prices(["AAA", "BBB"], days=520)
    days = prices["date"].unique().sort()
    mill("backfill", mill.write(prices), "--start", days[-250], "--end", days[-1])
    mill("backfill", "--start", days[-251], "--end", days[-1], "--symbols", "BBB")
    mill("report")
    short, enough = source(mill, "AAA"), source(mill, "BBB")
    assert "No Basel zone yet: that takes 250 scored forecasts, and there are 249." in words(short)
    assert "but it takes 250 to call a model better" in words(short)
    assert not re.search("badge (green|yellow|red)", short)
    zone, breaches = mill.sql(
        "SELECT zone, breaches FROM backtests WHERE symbol = 'BBB' AND model = 'garch' "
        "AND test = 'traffic_light_250' AND measure = 'value_at_risk_99'"
    ).row(0)
    assert f"Basel zone: {zone} The 99% VaR was breached {breaches} time" in words(enough)
    assert "The better model so far is" in words(enough)
    assert table(source(mill)).filter(model="garch")["zone"].to_list() == [None, zone]


def test_recent_alerts_are_listed_settled_or_not(awkward):
    attention = section(source(awkward), "attention")
    assert f"GLITCH {DAYS[-4]} bad price left out settled The price went to" in words(attention)
    assert f"JUMP {DAYS[-3]} huge move in the forecast, not in the fit open" in words(attention)
    assert 'href="symbol.html?symbol=GLITCH#prices"' in attention


@pytest.mark.parametrize(
    ("symbol", "said"),
    [
        ("FROZEN", f"The price has been frozen since {DAYS[-12]}."),
        ("DEAD", f"No price has come since {DAYS[-10]}."),
    ],
)
def test_a_silent_symbol_has_a_date_a_link_and_a_command(awkward, symbol, said):
    said += f" Check its source. If it no longer trades: volmill delist {symbol}"
    attention = section(source(awkward), "attention")
    assert f"{symbol}: {said}" in words(attention)
    assert f'href="symbol.html?symbol={symbol}#prices"' in attention
    assert said in words(source(awkward, symbol))


def test_a_price_that_is_still_frozen_is_not_settled(awkward):
    for page in source(awkward), source(awkward, "FROZEN"):
        assert f"{DAYS[-12]} frozen price left out still frozen" in words(page)
    assert "badge settled" not in source(awkward, "FROZEN")


@pytest.mark.parametrize(
    ("symbol", "when", "day"), [("DEAD", "from", DAYS[-10]), ("FROZEN", "from before", DAYS[-12])]
)
def test_a_held_forecast_does_not_read_as_todays(awkward, symbol, when, day):
    said = words(source(awkward, symbol))
    assert f"not current: they date {when} {day}, {(DAYS[-1] - day).days} days behind" in said
    for claim in "Forecast for", "Why the forecast moved", "the model expects":
        assert claim not in said
    row = table(source(awkward)).filter(symbol=symbol).row(0, named=True)
    assert (row["as_of"], row["change"]) == (str(day), "\N{EN DASH}")


def test_a_doubtful_return_hides_no_clustering(awkward):
    closes = awkward.sql("SELECT close FROM prices WHERE symbol = 'JUMP' ORDER BY date")["close"]
    squares = np.delete(100 * np.diff(np.log(closes.to_numpy())), -3) ** 2
    page = source(awkward, "JUMP")
    statistic = acorr_ljungbox(rankdata(squares), [10])["lb_stat"].item()
    assert "Volatility clusters" in words(page)
    assert f"without what is in doubt, is {statistic:.1f};" in words(page)
    drawn = charts(page, "autocorrelation")[2]["Squared returns"]["y"]
    assert drawn == as_drawn(acf(squares, nlags=25)[1:])
    assert max(charts(page, "qq")[0]["Residuals"]["y"]) < 5
    assert charts(page, "bands")[0]["In doubt"]["x"] == [str(DAYS[-3])]


def test_nor_does_one_that_was_accepted(mill):
    prices = simulated_prices(["AAA"], days=900)
    prices = prices.with_columns(pl.col("close") / (1 + (pl.int_range(pl.len()) >= 500)))
    mill("run", mill.write(prices))
    mill("accept", "AAA", prices["date"][500])
    mill("run")
    mill("report")
    squares = np.diff(np.log(prices["close"].to_numpy())) ** 2
    assert acorr_ljungbox(squares, [10])["lb_pvalue"].item() > 0.05
    assert "Volatility clusters" in words(source(mill, "AAA"))


def test_after_a_decision_the_pages_ask_for_a_run(awkward, tmp_path):
    mill = Mill(shutil.copytree(awkward.folder, tmp_path / "copy", symlinks=True))
    mill("exclude", "JUMP", DAYS[-3])
    mill("report")
    for said in words(source(mill)), words(source(mill, "JUMP")), mill("status", status=1).out:
        assert "A decision is recorded but not applied yet for 1 symbol: JUMP" in said
        assert "volmill run" in said
        assert "exclude JUMP" not in said
    assert "awaits a run" in words(source(mill, "JUMP"))
    assert "volmill exclude '<b>'" in words(source(mill))


def test_no_page_shows_a_raw_code(awkward):
    assert latest(awkward, "GAP")["reason"] == "after_gap"
    symbols = awkward.table("latest")["symbol"].unique()
    pages = [source(awkward, symbol) for symbol in symbols]
    pages += source(awkward), source(awkward, page="portfolios/book.html")
    said = " ".join([*map(words, pages), *table(source(awkward))["reason"].drop_nulls()])
    names = {"arch_lags", "garch_lags", "rejected_prices"}  # of settings and tables
    assert set(re.findall(r"\b[a-z]+_[a-z0-9_]+", said)) <= names


def test_a_figure_is_the_same_on_every_page(awkward):
    for row in table(source(awkward)).filter(model="garch", status="ok").to_dicts():
        said = words(source(awkward, row["symbol"]))
        assert f"Volatility {row['volatility']} a day" in said
        assert f"VaR 99% {row['value_at_risk_99']} exceeded" in said
        assert f"changed by {row['change']}" in said or "hardly changed" in said


def test_a_historical_project_gets_no_advice_to_catch_up(awkward):
    said = words(source(awkward))
    assert "The prices are historical" in said
    assert "The newest forecast" not in said
    assert "--as-of today" not in said + awkward("status", status=1).out


def test_a_project_that_has_fallen_behind_is_told_to_run(mill):
    start = np.busday_offset(date.today(), -50, "backward").item()
    mill("run", mill.write(simulated_prices(days=40, start=start)))
    mill("report")
    for said in words(source(mill)), " ".join(mill("status", status=1).out.split()):
        assert "sessions old. Check the schedule and the sources. volmill run" in said
        assert "--as-of" not in said
    assert "historical" not in words(source(mill))
    assert re.search(r'<p id="age"[^>]* data-built="20', source(mill))


def test_a_portfolio_has_a_page(awkward):
    page, row = source(awkward, page="portfolios/book.html"), awkward.table("portfolio_latest")
    assert 'href="portfolios/book.html"' in section(source(awkward), "portfolios")
    assert f"VaR 99% {row['value_at_risk_99'].item():,.0f}" in words(page)
    assert "suspect Because positions have a price in doubt" in words(page)
    assert "Worst 5 sessions" in words(page)
    assert 'href="../symbol.html?symbol=%3Cb%3E&amp;model=garch"' in page
    history = awkward.table("portfolio_forecasts")
    drawn = charts(page, "portfolio_risk")[0]["ES 97.5%"]["y"]
    assert drawn == as_drawn(history["expected_shortfall_975"], 7)
    zone, breaches = awkward.sql(
        "SELECT zone, breaches FROM portfolio_backtests "
        "WHERE test = 'traffic_light_250' AND measure = 'value_at_risk_99'"
    ).row(0)
    assert f"Basel zone: {zone} The 99% VaR was breached {breaches} time" in words(page)


@pytest.mark.parametrize("factor", [0.01, 100])
def test_a_bad_price_is_no_breach_and_no_limit_in_a_portfolios_chart(mill, factor):
    prices = simulated_prices(days=320)
    days = prices["date"].unique().sort()
    is_bad = (pl.col("symbol") == "AAA") & (pl.col("date") == days[-5])
    mill.write(prices.with_columns(pl.col("close") * pl.when(is_bad).then(factor).otherwise(1)))
    mill.configure('[[portfolios]]\npositions = "book.csv"')
    (mill.folder / "book.csv").write_text("date,symbol,value\n2021-01-04,AAA,1000000\n")
    mill("backfill", mill.folder / "prices.csv", "--start", days[-20], "--end", days[-1])
    mill("report")
    chart = charts(source(mill), "portfolio")[0]
    assert str(days[-5]) not in chart["P&L"]["x"]
    assert min(*chart["P&L"]["y"], *chart["99% VaR"]["y"]) > -100_000
    tests = mill.table("portfolio_backtests").filter(test="kupiec", measure="value_at_risk_99")
    assert len(chart["P&L"]["x"]) == tests["n_obs"].item()


def test_sources_are_told_apart_by_their_symbols_their_files_and_their_week(tmp_path):
    settings = Settings(
        sources=[{"yahoo": ["AAPL", "FB"]}, {"yahoo": ["EURUSD=X"]}, {"path": "all"}]
    )
    rows = [
        ("AAPL", "Yahoo", 31, "Yahoo (AAPL, FB)"),
        ("EURUSD=X", "Yahoo", 31, "Yahoo (EURUSD=X)"),
        ("SPY", "all", 31, "all"),
        ("BTC", "all", 127, "all, every day"),
        ("A", f"{tmp_path}/each/A.csv", 31, "each"),
        ("B", f"{tmp_path}/each/B.csv", 31, "each"),
        ("ETH", f"{tmp_path}/coins.csv", 127, "coins.csv"),
        ("SOL", f"{tmp_path}/coins.csv", 127, "coins.csv"),
        ("NONE", None, None, "no known source"),
    ]
    known = pl.DataFrame(rows, ["symbol", "source", "week_mask", "expected"], orient="row")
    named = with_source_names(Universe({}, known), Project(tmp_path, settings)).latest
    assert named["source"].to_list() == named["expected"].to_list()
