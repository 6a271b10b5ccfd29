"""Which of a symbol's sessions have ended, by the metadata of Yahoo's reply."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any, Self
from zoneinfo import ZoneInfo

from sources.live import market_hours

# Yahoo's sessions of futures and currencies run to 23:59, but their day ends at this time.
_DAILY_CLOSE = time(17, tzinfo=ZoneInfo("America/New_York"))
_RECENT = timedelta(days=5)
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Sessions:
    """The current session, which may be over or yet to open, and the newest trade; local times."""

    start: datetime
    end: datetime
    last_trade: datetime | None
    trades_overnight: bool

    @classmethod
    def of(cls, metadata: Mapping[str, Any]) -> Self | None:
        """None if Yahoo names no session."""
        session = metadata.get("currentTradingPeriod", {}).get("regular")
        if not session:
            return None
        whole_day = session["end"] - session["start"] > timedelta(hours=23)
        overnight = whole_day and metadata.get("instrumentType") != "CRYPTOCURRENCY"
        return cls(session["start"], session["end"], metadata.get("regularMarketTime"), overnight)

    @property
    def day(self) -> date:
        """The current session's date. One that ends at midnight belongs to the day before."""
        return (self.end - timedelta(seconds=1)).date()

    def last_finished_day(self) -> date:
        """The newest day whose bar holds a close and not merely the newest trade; or later."""
        now = market_hours.now()
        if now >= self.end + market_hours.SETTLING:
            # Trading that resumes on Sunday evening gives a bar before the next session is named.
            resumed = self.last_trade and self.last_trade.date() > self.day
            return self.day if self.trades_overnight and resumed else date.max
        # Once trading resumes in the evening, the bar holds the next day's trades until midnight.
        if self.trades_overnight and self.last_trade:
            close = datetime.combine(self.day, _DAILY_CLOSE) + market_hours.SETTLING
            if self.last_trade < close <= now:
                return self.day
        return self.day - _DAY

    def quoted_day(self) -> date | None:
        """The day of the session in which the newest trade took place; None if outside one."""
        trade = self.last_trade
        # A fund's value is often stamped early on the day after its own.
        if trade is None or trade.time() < self.start.time():
            return None
        close = datetime.combine(trade.date(), _DAILY_CLOSE) + market_hours.SETTLING
        return None if self.trades_overnight and trade >= close else trade.date()

    def awaits_close(self, day: date) -> bool:
        """Whether that day's empty bar may yet be filled. Older ones are mostly holidays."""
        is_weekend = self.trades_overnight and day.weekday() >= 5
        return day >= self.day - _RECENT and not is_weekend
