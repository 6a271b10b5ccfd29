"""Pure computation, with no file and no clock: screening, models, forecasts, backtests."""
