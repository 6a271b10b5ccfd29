"""A model's name and its fitted equations, in plain text."""

import polars as pl

from schemas.settings.model import Model
from volatility.ensemble.weights import GJR_SHARE, MARKET, TERMS, VARIANTS, next_session_weights
from volatility.formulas.news_impact import MEAN_SIZE

_DISTRIBUTIONS = {"normal": "normal", "t": "Student-t", "skewt": "skewed t", "ged": "GED"}

_Term = tuple[float, str]


def describe(model: Model) -> str:
    """Such as "AR(1)-GJR(1,1), Student-t"."""
    if model.variance == "ewma":
        return "EWMA(0.94)"
    if model.variance == "ensemble":
        return f"Ensemble of a regression and {describe(model.fitted)}"
    mean, distribution = _mean_name(model), _DISTRIBUTIONS[model.distribution]
    if model.variance == "constant":
        return ", ".join(filter(None, (mean, "constant variance", distribution)))
    variance = f"{model.variance.upper()}({model.arch_lags},{model.garch_lags})"
    if model.variance == "garch" and model.garch_lags == 0:
        variance = f"ARCH({model.arch_lags})"
    return f"{mean}-{variance}, {distribution}" if mean else f"{variance}, {distribution}"


def equations(model: Model, estimates: dict[str, float]) -> list[str]:
    """The mean equation and the variance equation, with their numbers."""
    mean, variance = _mean_equation(model, estimates), _variance_equation(model.fitted, estimates)
    if model.variance != "ensemble":
        return [mean, variance]
    regression = "level[t] exp(weighted terms + own correction)"
    blend = _sum([(GJR_SHARE, "g[t]"), (1 - GJR_SHARE, regression)])
    return [mean, variance.replace("h[", "g["), f"h[t] = {blend}"]


def regression_weights(model: Model) -> pl.DataFrame:
    """The ensemble's terms, with a column of weights for each set of inputs that it may have."""
    first = 0 if model.market is None else MARKET
    variants = range(first, first + MARKET)
    table = pl.DataFrame(
        {"Term": TERMS} | {VARIANTS[v]: next_session_weights()[v] for v in variants}
    )
    return table.filter(pl.any_horizontal(pl.exclude("Term") != 0))


def _mean_name(model: Model) -> str:
    if model.x is not None:
        extras = f"-I({model.d})" * bool(model.d) + f"-MA({model.ma})" * bool(model.ma)
        return f"ADL({model.ar},{max(model.x_lags)}){extras}"
    if model.d:
        return f"ARIMA({model.ar},{model.d},{model.ma})"
    if model.ar and model.ma:
        return f"ARMA({model.ar},{model.ma})"
    return f"AR({model.ar})" if model.ar else f"MA({model.ma})" if model.ma else ""


def _mean_equation(model: Model, estimates: dict[str, float]) -> str:
    prefix, own = "d" * model.d, "y" if model.returns == "none" else "r"
    terms = [(estimates["mu"], "")] if model.constant else []
    terms += [(estimates[f"ar{lag}"], prefix + own + _at(lag)) for lag in _lags(model.ar)]
    terms += [(estimates[f"x{lag}"], f"{prefix}x{_at(lag)}") for lag in sorted(model.x_lags)]
    terms += [(estimates[f"ma{lag}"], f"u{_at(lag)}") for lag in _lags(model.ma)]
    notes = [f"x is {model.x}"] * (model.x is not None) + ["d takes a difference"] * bool(model.d)
    explained = f"{_sum(terms)} + " if terms else ""
    where = f", where {' and '.join(notes)}" if notes else ""
    return f"{prefix}{own}[t] = {explained}u[t]{where}"


def _variance_equation(model: Model, estimates: dict[str, float]) -> str:
    if model.variance == "constant":
        return f"h[t] = {_number(estimates['omega'])}"
    power = _number(estimates.get("delta", 2.0))
    state = {"egarch": "log h{}", "aparch": f"sqrt(h{{}})^{power}"}.get(model.variance, "h{}")
    terms = [] if model.variance == "ewma" else [(estimates["omega"], "")]
    for lag in _lags(model.arch_lags):
        alpha, gamma = estimates[f"alpha{lag}"], estimates.get(f"gamma{lag}", 0.0)
        u, z = f"u{_at(lag)}", f"z{_at(lag)}"
        if model.variance == "egarch":
            terms += [(alpha, f"(|{z}| - {MEAN_SIZE:.4f})"), (gamma, z)]
        elif model.variance == "aparch":
            terms += [(alpha, f"(|{u}| {_signed((-gamma, u))})^{power}")]
        else:
            terms += [(alpha, f"{u}^2")] + [(gamma, f"{u}^2 ({u} < 0)")] * (model.variance == "gjr")
    terms += [(estimates[f"beta{lag}"], state.format(_at(lag))) for lag in _lags(model.garch_lags)]
    note = ", where z = u / sqrt(h)" if model.variance == "egarch" else ""
    return f"{state.format('[t]')} = {_sum(terms)}{note}"


def _sum(terms: list[_Term]) -> str:
    (value, name), *rest = terms
    return " ".join([f"{_number(value)} {name}".rstrip(), *map(_signed, rest)])


def _signed(term: _Term) -> str:
    return f"{'-' if term[0] < 0 else '+'} {_number(abs(term[0]))} {term[1]}"


def _number(value: float) -> str:
    return f"{value:.5g}"


def _at(lag: int) -> str:
    return f"[t-{lag}]" if lag else "[t]"


def _lags(count: int) -> range:
    return range(1, count + 1)
