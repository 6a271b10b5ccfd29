"""Every table of a snapshot."""

from schemas.tables.alerts import PriceAlerts
from schemas.tables.backtests import Backtests, BacktestTallies
from schemas.tables.base import Table
from schemas.tables.bookkeeping import Adjustments, Heads, Outdated
from schemas.tables.fits import Coefficients, ConditionalVolatility, Diagnostics, Fits
from schemas.tables.forecasts import Forecasts, Latest, SupersededForecasts
from schemas.tables.prices import PriceRevisions, Prices, RejectedPrices
from schemas.tables.runs import Runs

PUBLIC: tuple[type[Table], ...] = (
    Latest,
    Forecasts,
    Fits,
    Coefficients,
    Diagnostics,
    ConditionalVolatility,
    Backtests,
    Prices,
    RejectedPrices,
    PriceAlerts,
    PriceRevisions,
    SupersededForecasts,
    Runs,
)
PRIVATE: tuple[type[Table], ...] = (Heads, Outdated, Adjustments, BacktestTallies)
