"""What estimation publishes."""

import polars as pl

from schemas.tables.base import ROW, Storage, Table, column, number


class ModelRow(Table):
    """The start of the key of every table of results."""

    symbol: pl.String = column("Ticker.")
    model: pl.String = column("The model's name in the settings.")


class DatedRow(ModelRow):
    """A point-in-time row."""

    as_of: pl.Date = column("The date of the last price that the row knows.")


class Fits(DatedRow):
    """One estimation. A fit that was not used for the forecast stays visible here."""

    __table__ = "fits"
    __key__ = ROW
    __storage__ = Storage(ROW, "year", superseded=True)

    window_start: pl.Date = column("The date of the first return in the fit.")
    n_obs: pl.Int64 = column("Returns in the likelihood.", ge=0)
    converged: pl.Boolean = column("Whether the optimum passed its first-order conditions.")
    engine: pl.String = column("`numba` or `arch`.", isin=["numba", "arch"])
    log_likelihood: pl.Float64 = number("At the estimates.", nullable=True)
    aic: pl.Float64 = number("Akaike's criterion, per observation.", nullable=True)
    bic: pl.Float64 = number("The Bayesian criterion, per observation.", nullable=True)
    sic: pl.Float64 = number("Shibata's criterion, per observation.", nullable=True)
    hqic: pl.Float64 = number("The Hannan-Quinn criterion, per observation.", nullable=True)
    persistence: pl.Float64 = number("The share of a shock left a session later.", nullable=True)
    half_life: pl.Float64 = number(
        "Sessions until half of a shock is gone; NULL when integrated.", nullable=True, low=0
    )
    long_run_variance: pl.Float64 = number(
        "The variance that forecasts revert to; NULL when integrated.", nullable=True, low=0
    )
    long_run_volatility: pl.Float64 = number(
        "Its square root, percent per day; NULL when integrated.", nullable=True, low=0
    )
    run_id: pl.String = column("The run that published the row.")
    presample_variance: pl.Float64 = number(
        "What the variance and the squared shock equal before the first return.",
        nullable=True,
        low=0,
    )


class Coefficients(DatedRow):
    """A fit's estimates, in the units of the returns."""

    __table__ = "coefficients"
    __key__ = (*ROW, "term")
    __storage__ = Storage(ROW, "year", parent=Fits, superseded=True)

    term: pl.String = column("`mu`, `ar1`, `ma1`, `x0`, `omega`, `alpha1`, `gamma1`, `beta1`, ...")
    estimate: pl.Float64 = number("The maximum-likelihood estimate.")
    std_error: pl.Float64 = number(
        "From the Hessian; NULL where that gives none.", nullable=True, low=0
    )
    t_value: pl.Float64 = number("`estimate / std_error`.", nullable=True)
    p_value: pl.Float64 = number("Two-sided, from the normal distribution.", nullable=True, low=0)
    robust_std_error: pl.Float64 = number(
        "From the sandwich, valid under a wrong distribution.", nullable=True, low=0
    )


class Diagnostics(DatedRow):
    """Tests of a fit. A small p-value speaks against the model."""

    __table__ = "diagnostics"
    __key__ = (*ROW, "test", "series", "lag")
    __storage__ = Storage(ROW, "year", parent=Fits, superseded=True)

    test: pl.String = column(
        "`jarque_bera`, `shapiro_wilk`, `ljung_box`, `arch_lm`, `sign_bias`, "
        "`negative_sign_bias`, `positive_sign_bias`, `joint_sign_bias` or `nyblom`."
    )
    series: pl.String = column(
        "`residuals` or `squared_residuals`, standardised; for `nyblom`, a term or `joint`."
    )
    lag: pl.Int32 = column("The test's lags; 0 where it has none.", ge=0)
    statistic: pl.Float64 = number("The test statistic.")
    p_value: pl.Float64 = number("Its p-value.", nullable=True, low=0)
