"""Prices from Yahoo Finance, through yfinance."""

from datetime import date, timedelta
from typing import Any

import polars as pl

from schemas.delivery import RAW_PRICES, Delivery
from schemas.errors import SourceUnavailableError, VolmillError
from schemas.settings.source import Source
from sources.live import market_hours
from sources.live.feed import TransientError

PREFIX = "yahoo:"
TIMEOUT_SECONDS = 30
_COLUMNS = {
    "close": "Close",
    "adj_close": "Adj Close",
    "open": "Open",
    "high": "High",
    "low": "Low",
    "volume": "Volume",
    "split": "Stock Splits",
    "dividend": "Dividends",
}


class Yahoo:
    """One request for each symbol."""

    takes_start = True

    def __init__(self, source: Source) -> None:
        try:
            import yfinance
        except ModuleNotFoundError:
            raise VolmillError(
                'A yahoo source needs yfinance: pip install "volmill[yahoo]".'
            ) from None
        # By default it logs a failure and returns an empty frame, which looks like a delisting.
        yfinance.config.debug.hide_exceptions = False
        yfinance.config.network.retries = 0
        self._yfinance = yfinance
        self.secrets: list[str] = []
        self.origins: dict[str, str | None] = {PREFIX + each: each for each in source.yahoo or ()}
        for symbol in source.yahoo or ():
            # yfinance puts the symbol into the URL's path as it is.
            if set(symbol) & set("/\\?#% "):
                raise VolmillError(
                    f'"{symbol}" is no Yahoo symbol. They are like BRK-B or BTC-USD.'
                )

    def fetch(self, origin: str, start: date, end: date) -> Delivery:
        """A symbol's finished sessions."""
        errors = self._yfinance.exceptions
        try:
            # It keeps replies for past dates, error pages too, for as long as the process lives.
            self._yfinance.data.YfData.cache_get.cache_clear()
            ticker = self._yfinance.Ticker(origin.removeprefix(PREFIX))
            history = ticker.history(
                start=start.isoformat(),
                end=(end + timedelta(days=1)).isoformat(),  # exclusive
                auto_adjust=False,
                timeout=TIMEOUT_SECONDS,
            )
            if history.empty:
                return Delivery([])
            session = ticker.get_history_metadata().get("currentTradingPeriod", {}).get("regular")
        except errors.YFRateLimitError:
            raise TransientError(f"{origin}: Yahoo limits requests.", rate_limited=True) from None
        except errors.YFTickerMissingError:
            raise SourceUnavailableError(
                f"{origin}: Yahoo gave no prices. What is stored stays as it is. "
                "If this lasts, check the symbol, or take it off the list."
            ) from None
        except Exception as error:
            # A reply of an unexpected shape surfaces from yfinance as any kind of exception.
            raise TransientError(
                f"{origin}: no usable reply from Yahoo ({type(error).__name__}). "
                "A later run may succeed."
            ) from None
        return Delivery([_finished(_rows(origin, history), session)])

    def close(self) -> None:
        """Nothing to do: yfinance keeps its own session."""


def _rows(origin: str, history: Any) -> pl.DataFrame:
    values = {name: history[theirs].to_numpy(float) for name, theirs in _COLUMNS.items()}
    rows = pl.DataFrame(values, nan_to_null=True).with_columns(
        pl.col("split", "dividend").replace(0, None),
        origin=pl.lit(origin),
        symbol=pl.lit(origin.removeprefix(PREFIX)),
        date=pl.Series(list(history.index.date)),
    )
    raw = pl.concat([pl.DataFrame(schema=RAW_PRICES), rows], how="diagonal")
    return raw.drop("previous_close").drop_nulls("close")


def _finished(rows: pl.DataFrame, session: dict[str, Any] | None) -> pl.DataFrame:
    """During a session, Yahoo gives the newest trade as that day's close."""
    if not session or market_hours.now() >= session["end"] + market_hours.SETTLING:
        return rows
    # A session that ends at midnight belongs to the day before.
    return rows.filter(pl.col("date") < (session["end"] - timedelta(seconds=1)).date())
