"""What the price store remembers of a file or a live source, apart from its rows."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class Document:
    """A file, or one request to a live source. An archive is one document of several origins."""

    name: str  # a path relative to the project where it can be, or a live origin
    modified: int  # nanoseconds since 1970: the file's time, or the request's
    live: bool = False
    stamp: str = ""  # size and times: while they stand, the content need not be looked at
    digest: str = ""
    layout: str = ""  # the settings that decide how the content is read
    options: str = ""  # the source's other settings
    reread_on: date | None = None  # as when a row that was dated in the future falls due
