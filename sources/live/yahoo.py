"""Prices from Yahoo Finance, through yfinance."""

from collections.abc import Mapping
from datetime import date, timedelta
from functools import partial
from typing import Any

import polars as pl

from schemas.delivery import RAW_PRICES, Delivery
from schemas.errors import SourceUnavailableError, VolmillError
from schemas.settings.source import Source
from sources.live.feed import Reply
from sources.live.retries import RateLimitError, Requests, TransientError
from sources.live.yahoo_sessions import Sessions
from volatility.sessions import are_holidays

PREFIX = "yahoo:"
TIMEOUT_SECONDS = 30
LONGEST_SPAN = timedelta(days=99 * 365)  # Yahoo refuses more than 100 years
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
_QUOTE = {
    "close": "regularMarketPrice",
    "high": "regularMarketDayHigh",
    "low": "regularMarketDayLow",
    "volume": "regularMarketVolume",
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
        self._requests = Requests(source.requests_per_minute)
        self._calendar = source.calendar
        self.secrets: list[str] = []
        self.origins: dict[str, str | None] = {PREFIX + each: each for each in source.yahoo or ()}
        for symbol in source.yahoo or ():
            # yfinance puts the symbol into the URL's path as it is.
            if set(symbol) & set("/\\?#% "):
                raise VolmillError(
                    f'"{symbol}" is no Yahoo symbol. They are like BRK-B or BTC-USD.'
                )

    def fetch(self, origin: str, start: date, end: date) -> Reply:
        """A symbol's finished sessions."""
        start = max(start, end - LONGEST_SPAN)
        history, metadata = self._requests.make(partial(self._history, origin, start, end))
        if history.empty:
            return Reply(Delivery([]))
        sessions = Sessions.of(metadata)
        finished = sessions.last_finished_day() if sessions else date.max
        bars = _bars(history).filter(pl.col("date") <= finished)
        missing = None
        if sessions and bars.height:
            bars = _with_quote(bars, metadata, sessions, min(end, finished))
            day = bars["date"][-1]
            is_empty = bars["close"][-1] is None and sessions.awaits_close(day)
            if is_empty and not are_holidays(
                bars["date"][-1:].to_physical().to_numpy(), [self._calendar]
            ):
                missing = SourceUnavailableError(
                    f"{origin}: the close of {day} is missing: Yahoo has left that day empty, as "
                    "it may for some hours. A later run makes it up."
                )
        rows = bars.with_columns(origin=pl.lit(origin), symbol=pl.lit(self.origins[origin]))
        raw = pl.concat([pl.DataFrame(schema=RAW_PRICES), rows], how="diagonal")
        delivery = Delivery([raw.drop("previous_close").drop_nulls("close")])
        return Reply(delivery, missing, still_trading=finished < end)

    def close(self) -> None:
        """Nothing to do: yfinance keeps its own session."""

    def _history(self, origin: str, start: date, end: date) -> tuple[Any, Mapping[str, Any]]:
        errors = self._yfinance.exceptions
        try:
            # It keeps replies for past dates, error pages too, for as long as the process lives.
            self._yfinance.data.YfData.cache_get.cache_clear()
            ticker = self._yfinance.Ticker(self.origins[origin])
            ask = partial(ticker.history, auto_adjust=False, keepna=True, timeout=TIMEOUT_SECONDS)
            try:
                history = ask(start=str(start), end=str(end + timedelta(days=1)))  # exclusive
            except errors.YFTzMissingError:
                # yfinance drops Yahoo's reason when it looks up the zone. A period needs no zone.
                ask(period="5d")
                raise
            return history, ticker.get_history_metadata()
        except errors.YFRateLimitError:
            raise RateLimitError(f"{origin}: Yahoo limits requests.") from None
        except errors.YFTickerMissingError as error:
            reason = getattr(error, "yahoo_reason", None)
            raise SourceUnavailableError(
                f"{origin}: Yahoo gave no prices{f': {reason!r}' if reason else ''}. What is "
                "stored stays as it is. If this lasts, check the symbol, or take it off the list."
            ) from None
        except Exception as error:
            # A reply of an unexpected shape surfaces from yfinance as any kind of exception.
            raise TransientError(
                f"{origin}: no usable reply from Yahoo ({type(error).__name__}: {error!s:.200}). "
                "A later run may succeed."
            ) from None


def _bars(history: Any) -> pl.DataFrame:
    values = {name: history[theirs].to_numpy(float) for name, theirs in _COLUMNS.items()}
    return pl.DataFrame(values, nan_to_null=True).with_columns(
        pl.col("split", "dividend").replace(0, None), date=pl.Series(list(history.index.date))
    )


def _with_quote(
    bars: pl.DataFrame, metadata: Mapping[str, Any], sessions: Sessions, last: date
) -> pl.DataFrame:
    """The bars, with a close that is empty or absent taken from the quote of the same session."""
    priced = bars.drop_nulls("close")
    day = sessions.quoted_day()
    if priced.is_empty() or day is None or not priced["date"][-1] < day <= last:
        return bars
    # Without a bar, only the current session shows that the quote's day was one.
    if day not in bars["date"] and day != sessions.day:
        return bars
    quote = {name: [metadata.get(theirs) or None] for name, theirs in _QUOTE.items()}
    # Only a dividend sets the adjustment of this close apart from that of the one before.
    has_dividend = bars.filter(pl.col("date") > priced["date"][-1])["dividend"].count()
    adjustment = (
        None if has_dividend else priced.select(pl.col("adj_close") / pl.col("close"))[-1, 0]
    )
    bar = pl.DataFrame(quote, dict.fromkeys(quote, pl.Float64)).with_columns(
        date=day, adj_close=pl.col("close") * (adjustment or 1.0)
    )
    return bars.update(bar, on="date", how="full").sort("date")
