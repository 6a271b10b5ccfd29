"""One [[sources]] entry."""

from schemas.file_format import FileFormat


class Source(FileFormat):
    """Where prices come from, and what is known of their market."""

    path: str | None = None
    """A file, folder or glob, relative to the project."""
    calendar: str | None = None
    """The exchange's code in exchange_calendars, such as XNYS."""
    allow_non_positive: bool = False
    """Accept zero and negative prices, as spreads and some futures have."""
