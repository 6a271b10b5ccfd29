"""One [[portfolios]] entry."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from schemas.errors import suggestion
from schemas.settings.file_format import FileFormat
from schemas.settings.model import Model
from schemas.settings.section import Section

WORST_SESSIONS = {"worst_1d": 1, "worst_5d": 5, "worst_21d": 21}


class Portfolio(Section):
    """A book of positions, and how it is valued."""

    name: str = Field(default="book", pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")
    """The portfolio's name in every table."""
    positions: str = Field(min_length=1)
    """A file, folder or glob of date, symbol, and value or quantity."""
    model: str = ""
    """The model whose forecasts it uses; the first by default."""
    currency: str | None = Field(default=None, pattern=r"^[A-Z]{3,5}$")
    """The currency of the results, such as "USD"."""
    exchange_rates: dict[str, str] = Field(default_factory=dict)
    """Each rate's symbol by its pair: { "EUR/USD" = "EURUSD=X" } is dollars for one euro."""
    stresses: dict[str, tuple[date, date]] = Field(default_factory=dict)
    """Past dates to replay, both included, such as { covid = [2020-02-20, 2020-03-23] }."""
    date_format: str | None = None
    """How the files write dates, in strftime codes, such as "%d/%m/%Y"."""
    decimal: Literal[".", ","] | None = None
    """The files' decimal mark."""
    sheet: str | PositiveInt | None = None
    """The worksheet, by name or by position from 1."""
    encoding: str = "utf-8"
    """The files' encoding, such as "cp1252"."""

    @property
    def file_format(self) -> FileFormat:
        """The settings that a portfolio shares with a source of prices."""
        return FileFormat(**self.model_dump(include=set(FileFormat.model_fields)))

    @property
    def conversions(self) -> dict[str, tuple[str, int]]:
        """By foreign currency: its rate's symbol, and 1 to multiply by that or -1 to divide."""
        found = {}
        for pair, symbol in self.exchange_rates.items():
            base, quote = pair.split("/")
            found[quote if base == self.currency else base] = (
                symbol,
                1 - 2 * (base == self.currency),
            )
        return found

    def with_model(self, models: Sequence[Model]) -> Self:
        """With its model named, which must be one of these and of percent returns."""
        by_name, name = {model.name: model for model in models}, self.model or models[0].name
        if name not in by_name:
            raise ValueError(f'no model is named "{name}".{suggestion(name, by_name)}')
        if by_name[name].returns not in ("log", "simple"):
            raise ValueError(
                f'"{self.name}" needs a model of percent returns, and "{name}" is in price units. '
                "Set its model to another."
            )
        return self.model_copy(update={"model": name})

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        _ = self.file_format  # which checks those settings
        if self.exchange_rates and self.currency is None:
            raise ValueError('exchange_rates needs the results\' currency, as in currency = "USD".')
        for pair in self.exchange_rates:
            is_pair = re.fullmatch("[A-Z]{3,5}/[A-Z]{3,5}", pair)
            if not is_pair or pair.split("/").count(str(self.currency)) != 1:
                raise ValueError(
                    f'"{pair}" is no pair with {self.currency}. Write "XYZ/{self.currency}" for a '
                    f'symbol that is the price of one XYZ, or "{self.currency}/XYZ" for one that '
                    f"is the price of one {self.currency}."
                )
        if len(self.conversions) < len(self.exchange_rates):
            raise ValueError("exchange_rates has a currency both ways up. Keep one.")
        for name, (first, last) in self.stresses.items():
            if name in WORST_SESSIONS:
                raise ValueError(f'The stress "{name}" is built in. Give yours another name.')
            if first > last:
                raise ValueError(f'The stress "{name}" ends before it starts.')
        return self
