"""R's published figures, read back from the published tables."""

import json
import math
from datetime import date

import numpy as np
import polars as pl
import pytest

from tests.harness import DATA, Mill

EXPECTED = json.loads((DATA / "expected.json").read_text())
ENGINES = ["numba", "arch"]


@pytest.fixture(scope="module")
def reference(prefect_server, tmp_path_factory):
    mill = Mill(tmp_path_factory.mktemp("reference"))
    returns = pl.read_csv(DATA / "dem_gbp_returns.csv")["return_pct"].to_numpy()
    closes = np.exp(np.append(0, returns.cumsum()) / 100)
    days = np.busday_offset(date(1984, 1, 2), np.arange(len(closes)))
    dem_gbp = mill.write(pl.DataFrame({"date": days, "close": closes}), "DEMGBP.csv")
    mill.configure(
        "".join(
            f'[[models]]\nname = "{kind}-{name}"\nreturns = "{kind}"\nengine = "{engine}"\n'
            for kind in ("log", "simple")
            for name, engine in [("numba", "auto"), ("arch", "arch")]
        )
    )
    mill("run", DATA / "AAPL.csv", DATA / "DAX.csv", dem_gbp)
    return mill


def rows(mill, table, symbol, model):
    return mill.sql(f"FROM {table} WHERE symbol = '{symbol}' AND model = '{model}'")


def by_term(mill, symbol, model, column):
    return dict(rows(mill, "coefficients", symbol, model).select("term", column).iter_rows())


def as_printed(figure):
    """Equal to every digit that R printed."""
    return pytest.approx(figure, abs=0.5 * 10 ** -len(str(figure).split(".")[1]))


@pytest.mark.parametrize("engine", ENGINES)
def test_aapl_fit_is_fgarchs(reference, engine):
    expected, model = EXPECTED["aapl"], f"simple-{engine}"
    estimates = by_term(reference, "AAPL", model, "estimate")
    assert estimates == {term: as_printed(value) for term, value in expected["estimates"].items()}
    errors = by_term(reference, "AAPL", model, "std_error")
    assert errors == pytest.approx(expected["std_errors"], rel=0.005)
    fit = rows(reference, "fits", "AAPL", model).row(0, named=True)
    assert (fit["n_obs"], fit["engine"], fit["converged"]) == (expected["n_obs"], engine, True)
    figures = ["log_likelihood", "persistence", "long_run_variance", "long_run_volatility"]
    for name, figure in (expected["criteria"] | {name: expected[name] for name in figures}).items():
        assert fit[name] == as_printed(figure), name
    assert expected["persistence"] ** fit["half_life"] == pytest.approx(0.5, rel=1e-4)


def test_aapl_t_and_p_values(reference):
    expected = EXPECTED["aapl"]
    for row in rows(reference, "coefficients", "AAPL", "simple-numba").to_dicts():
        t = expected["estimates"][row["term"]] / expected["std_errors"][row["term"]]
        assert row["t_value"] == pytest.approx(t, rel=0.005)
        assert row["p_value"] == pytest.approx(math.erfc(row["t_value"] / 2**0.5), rel=1e-9, abs=0)


@pytest.mark.parametrize("engine", ENGINES)
def test_aapl_residual_tests_are_fgarchs(reference, engine):
    published = rows(reference, "diagnostics", "AAPL", f"simple-{engine}")
    for case in EXPECTED["aapl"]["diagnostics"]:
        row = published.filter(test=case["test"], series=case["series"], lag=case["lag"])
        assert row["statistic"].item() == pytest.approx(case["statistic"], rel=1e-5)
        assert row["p_value"].item() == pytest.approx(case["p_value"], rel=1e-5, abs=1e-7)


def test_aapl_path_starts_as_fgarchs_and_leads_to_the_forecast(reference):
    path = rows(reference, "conditional_volatility", "AAPL", "simple-numba").sort("date")
    assert path["volatility"][:3].to_list() == pytest.approx(
        EXPECTED["aapl"]["first_volatilities"], rel=1e-6
    )
    assert (path.height, path["date"][0]) == (1257, date(2014, 1, 3))
    mu, omega, alpha, beta = EXPECTED["aapl"]["estimates"].values()
    last = path.row(-1, named=True)
    variance = omega + alpha * (last["daily_return"] - mu) ** 2 + beta * last["volatility"] ** 2
    latest = rows(reference, "latest", "AAPL", "simple-numba").row(0, named=True)
    assert latest["volatility"] == pytest.approx(variance**0.5, rel=1e-5)
    assert latest["annualized_volatility"] == pytest.approx((252 * variance) ** 0.5, rel=1e-5)
    assert (latest["status"], latest["as_of"]) == ("ok", date(2018, 12, 31))


@pytest.mark.parametrize("engine", ENGINES)
def test_dax_fit_is_rugarchs(reference, engine):
    expected, model = EXPECTED["dax"], f"log-{engine}"
    estimates = by_term(reference, "DAX", model, "estimate")
    assert estimates == pytest.approx(expected["estimates"], abs=1e-4)
    fit = rows(reference, "fits", "DAX", model).row(0, named=True)
    assert fit["n_obs"] == expected["n_obs"]
    assert fit["persistence"] == pytest.approx(expected["persistence"], abs=1e-4)
    for name in ("long_run_variance", "long_run_volatility"):
        assert fit[name] == pytest.approx(expected[name], abs=1e-3)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("column", ["estimate", "std_error", "robust_std_error"])
def test_fiorentini_calzolari_panattoni_benchmark(reference, engine, column):
    published = by_term(reference, "DEMGBP", f"log-{engine}", column)
    assert published == pytest.approx(EXPECTED["dem_gbp"][f"{column}s"], rel=2e-5)


def test_summary_shows_what_fgarch_shows(reference):
    text = reference("summary", "AAPL", "--model", "simple-numba").out
    shown = ["0.12553", "0.27625", "-2250.753", "3.587515", "3.593658", "0.88487", "1.54903"]
    for figure in [*shown, "1061.77", "0.952410", "Ljung-Box", "LM ARCH", "Half-life 5.7"]:
        assert figure in text


def test_every_model_of_the_family_gives_rs_estimates(mill):
    def toml(case):
        settings = case["model"] | {"symbols": [case["symbol"]]}
        return "[[models]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in settings.items())

    mill.configure("".join(map(toml, EXPECTED["family"])))
    mill("run", DATA / "eustocks.csv", DATA / "WWWUSAGE.csv")
    for case in EXPECTED["family"]:
        symbol, name = case["symbol"], case["model"]["name"]
        published = by_term(mill, symbol, name, "estimate")
        for term, figure in case["estimates"].items():
            assert published[term] == pytest.approx(figure, abs=case["tolerance"]), (name, term)
        assert rows(mill, "forecasts", symbol, name)["status"].to_list() == ["ok"]
        assert rows(mill, "diagnostics", symbol, name).height >= 9
        assert "Fitted equations" in mill("summary", symbol, "--model", name).out
    adl = rows(mill, "latest", "DAX", "adl11").row(0, named=True)
    assert adl["volatility"] > 0
    assert adl["mean"] is adl["value_at_risk_99"] is adl["expected_shortfall_975"] is None
