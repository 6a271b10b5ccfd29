"""The settings that say how a price file is laid out."""

from typing import TYPE_CHECKING, Annotated, Literal
from zoneinfo import available_timezones

from pydantic import Field, PositiveInt, field_validator

from schemas.errors import suggestion
from schemas.price_columns import VALUE_COLUMNS
from schemas.settings.section import Section

if TYPE_CHECKING:
    Role = str
else:
    Role = Literal[("symbol", "date", *VALUE_COLUMNS)]


class FileFormat(Section):
    """Each is needed only where the file itself leaves the matter open."""

    symbol: Annotated[str, Field(min_length=1)] | None = None
    """The symbol of a file that holds one series."""
    columns: dict[Role, str | PositiveInt] = Field(default_factory=dict)
    """Columns by header or by position from 1, such as { date = "Day", close = 5 }."""
    date_format: str | None = None
    """How dates are written, in strftime codes, such as "%d/%m/%Y"."""
    timezone: str | None = None
    """The zone whose date an epoch or UTC time stands for, such as "Asia/Tokyo" or "UTC"."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    sheet: str | PositiveInt | None = None
    """The worksheet, by name or by position from 1."""
    header_row: Annotated[int, Field(ge=0)] | None = None
    """The line that holds the column names, counted from 1; 0 if there is none."""
    filter: dict[str, str | list[str]] = Field(default_factory=dict)
    """Keep only rows with these values in these columns, such as { SERIES = "EQ" }."""
    encoding: str = "utf-8"
    """The text's encoding, such as "cp1252", "gbk" or "utf-16"."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except (LookupError, UnicodeError):
            raise ValueError(f'"{name}" is no text encoding; try "cp1252" or "utf-16"') from None
        return name

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        if name is not None and name not in (zones := sorted(available_timezones())):
            raise ValueError(f'"{name}" is no zone like "Europe/London".{suggestion(name, zones)}')
        return name

    @field_validator("date_format")
    @classmethod
    def _whole_date(cls, pattern: str | None) -> str | None:
        parts = [("%Y", "%y"), ("%m", "%b", "%B"), ("%d", "%e")]
        if pattern and not all(any(code in pattern for code in codes) for codes in parts):
            raise ValueError('it needs a year, a month and a day, as in "%d/%m/%Y"')
        return pattern or None
