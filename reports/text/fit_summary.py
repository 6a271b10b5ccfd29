"""The text of `volmill summary`: a fit as an econometrician expects to read it."""

from typing import Any

import polars as pl

from reports.text.equations import describe, equations, regression_weights
from reports.text.formatting import format_table, printable
from reports.universe import unit_of
from schemas.report import FitSummary
from schemas.settings.model import Model
from volatility.arrays import HORIZONS

_SERIES = {"residuals": "R", "squared_residuals": "R^2"}
# In fGarch's order, then rugarch's additions: the test's title and its statistic's.
TESTS = {
    "jarque_bera": ("Jarque-Bera", "Chi^2"),
    "shapiro_wilk": ("Shapiro-Wilk", "W"),
    "ljung_box": ("Ljung-Box", "Q({lag})"),
    "arch_lm": ("LM ARCH", "TR^2({lag})"),
    "sign_bias": ("Sign bias", "|t|"),
    "negative_sign_bias": ("Negative sign bias", "|t|"),
    "positive_sign_bias": ("Positive sign bias", "|t|"),
    "joint_sign_bias": ("Joint sign bias", "Chi^2"),
    "nyblom": ("Nyblom stability", "L"),
}
_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
RETURNS = {
    "log": "percent log returns",
    "simple": "percent simple returns",
    "difference": "price differences",
    "none": "the price level",
}


def format_summaries(summaries: list[FitSummary]) -> str:
    """All that fGarch's summary shows, the fitted equations, and the forecast."""
    return "\n\n\n".join(map(_summary, summaries))


def _summary(summary: FitSummary) -> str:
    model, latest, fit = summary.model, summary.latest, summary.fit
    unit = unit_of(model)
    title = f"{printable(latest['symbol'])}: {describe(model)}, on {RETURNS[model.returns]}"
    heading = f'{title} (model "{model.name}")'
    sections = [f"{heading}\n{'=' * len(heading)}\n{_status_lines(latest, fit)}"]
    if fit and summary.coefficients.height:
        sections.append(_section("Fitted equations", *equations(model, summary.estimates)))
        part = ""
        if model.variance == "ensemble":
            part, weights = " of the GJR part", format_table(regression_weights(model))
            sections.append(_section("Weights of the regression", weights, weights_note(model)))
        sections += [
            _section(f"Coefficients{part}", *_coefficients(summary.coefficients)),
            _section(f"Likelihood{part}", *_likelihood(fit)),
            _section("Tests of the standardised residuals (R)", _tests(summary.diagnostics)),
            _section(f"Persistence{part}", *_persistence(fit, latest, unit)),
        ]
    if latest["volatility"] is not None:
        sections.append(_section(f"Forecast for {latest['target_date']}", *_forecast(latest, unit)))
    return "\n\n".join(sections)


def weights_note(model: Model) -> str:
    """What the ensemble's table of weights is."""
    market = "" if model.market is None else f" The market is {printable(model.market)}."
    return f"All symbols share them; the column is that of the inputs a symbol has.{market}"


def _section(title: str, *lines: str) -> str:
    return "\n  ".join([title, *"\n".join(lines).split("\n")])


def _status_lines(latest: dict[str, Any], fit: dict[str, Any] | None) -> str:
    status = f"Status: {latest['status']}" + (f" ({latest['reason']})" if latest["reason"] else "")
    if latest["status"] == "fallback" and latest["method"] in ("ewma", None):
        status += ". EWMA stands in for the model" + (", whose fit is shown below" if fit else "")
    if fit is None:
        return f"{status}. No fit was attempted."
    optimum = "a verified optimum" if fit["converged"] else "NO verified optimum"
    return (
        f"{status}.\n{fit['n_obs']:,} observations from {fit['window_start']} to {fit['as_of']}; "
        f"{optimum}, by the {fit['engine']} engine."
    )


def _coefficients(rows: pl.DataFrame) -> list[str]:
    stars = pl.coalesce(pl.when(pl.col("p_value") < p).then(pl.lit(mark)) for p, mark in _STARS)
    table = rows.select(
        pl.col("term").alias("Term"),
        pl.col("estimate").alias("Estimate"),
        pl.col("std_error").alias("Std. error"),
        pl.col("t_value").round(3).alias("t value"),
        pl.col("p_value").round_sig_figs(3).alias("Pr(>|t|)"),
        stars.alias("Sig."),
        pl.col("robust_std_error").alias("Robust error"),
    )
    return [
        format_table(table),
        "Significance: *** 0.001, ** 0.01, * 0.05, . 0.1. Errors from the Hessian; robust ones "
        "from the sandwich.",
    ]


def _likelihood(fit: dict[str, Any]) -> list[str]:
    if fit["log_likelihood"] is None:
        return ["Not available."]
    criteria = "   ".join(
        f"{name.upper()} {fit[name]:.6f}" for name in ("aic", "bic", "sic", "hqic")
    )
    normalised = fit["log_likelihood"] / fit["n_obs"]
    return [f"Log-likelihood {fit['log_likelihood']:.3f}   normalised {normalised:.6f}", criteria]


def _tests(rows: pl.DataFrame) -> str:
    order = pl.col("test").replace_strict({name: rank for rank, name in enumerate(TESTS)})
    listed = [
        {
            "Test": TESTS[row["test"]][0],
            "Of": _SERIES.get(row["series"], row["series"]),
            "Kind": TESTS[row["test"]][1].format(lag=row["lag"]),
            "Statistic": row["statistic"],
            "p-value": row["p_value"],
        }
        for row in rows.sort(order, maintain_order=True).to_dicts()
    ]
    return format_table(pl.DataFrame(listed), digits=7) if listed else "Not available."


def _persistence(fit: dict[str, Any], latest: dict[str, Any], unit: str) -> list[str]:
    if fit["persistence"] is None:
        return ["Not available."]
    if fit["long_run_volatility"] is None:
        return [
            f"Persistence {fit['persistence']:.5f}: the variance is integrated. Shocks never fade, "
            "so there is no half-life and no long-run volatility.",
            "Forecasts beyond the next session revert to the recent variance instead.",
        ]
    long_run = fit["long_run_volatility"]
    lines = [
        f"Persistence {fit['persistence']:.5f}: the share of a shock to the variance that is left "
        "a session later.",
        f"Half-life {fit['half_life'] or 0:.1f} sessions: the time in which half of a shock fades.",
        f"Long-run variance {fit['long_run_variance']:.6g}, volatility {long_run:.6g}{unit} a day: "
        "the level that the fit returns to.",
    ]
    if latest["volatility"] and long_run:
        lines += [f"The next session's volatility is {latest['volatility'] / long_run:.2f}x that."]
    return lines


def _forecast(latest: dict[str, Any], unit: str) -> list[str]:
    def shown(column: str) -> str:
        return "unknown" if latest[column] is None else f"{latest[column]:.4g}{unit}"

    horizons = ", ".join(f"{n}: {shown(f'volatility_{n}d')}" for n in HORIZONS)
    return [
        f"Mean {shown('mean')}, volatility {shown('volatility')} "
        f"({shown('annualized_volatility')} annualised)",
        f"Volatility over sessions {horizons}",
        f"VaR 95% {shown('value_at_risk_95')}, VaR 99% {shown('value_at_risk_99')}, "
        f"expected shortfall 97.5% {shown('expected_shortfall_975')}",
        f"For a short position: {shown('short_value_at_risk_95')}, "
        f"{shown('short_value_at_risk_99')} and {shown('short_expected_shortfall_975')}",
    ]
