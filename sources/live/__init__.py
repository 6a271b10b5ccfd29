"""Sources that are asked for what is new: Yahoo, a URL, or a SQL database."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path

from schemas.settings.source import Source
from sources.live.feed import Feed, Vendor


@contextmanager
def open_feed(source: Source, base: Path, end: date, skip: Collection[str] = ()) -> Iterator[Feed]:
    """A live source's prices through `end`, without the requests for the symbols in `skip`."""
    # Only the kind that is used gets imported.
    vendor: Vendor
    if source.yahoo:
        from sources.live.yahoo import Yahoo

        vendor = Yahoo(source)
    elif source.url:
        from sources.live.url import Url

        vendor = Url(source)
    else:
        from sources.live.database import SqlQuery

        vendor = SqlQuery(source, base)
    with closing(vendor):
        yield Feed(vendor, source, end, skip)
