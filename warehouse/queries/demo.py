"""The queries that `demo` runs and suggests."""

LATEST = """
    SELECT symbol, model, as_of, round(volatility, 3) AS volatility,
           round(annualized_volatility, 1) AS annualized,
           round(value_at_risk_99, 2) AS var_99, status
    FROM latest WHERE model <> 'textbook' ORDER BY symbol, model
"""
GAINS = """
    SELECT symbol,
           round(max(ewma_qlike - qlike) FILTER (model = 'garch'), 3) AS garch,
           round(max(ewma_qlike - qlike) FILTER (model = 'ensemble'), 3) AS ensemble
    FROM backtests WHERE measure = 'volatility' AND test = 'diebold_mariano'
    GROUP BY symbol ORDER BY symbol
"""
MOST_VOLATILE_DAYS = (
    "SELECT as_of, volatility FROM forecasts WHERE symbol = 'FB' AND model = 'garch' "
    "ORDER BY 2 DESC LIMIT 5"
)
