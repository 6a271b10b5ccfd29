"""The settings that say how a price file is laid out."""

from schemas.section import Section


class FileFormat(Section):
    """Each is needed only where the file itself leaves the matter open."""

    symbol: str | None = None
    """The symbol of a file that holds one series."""
