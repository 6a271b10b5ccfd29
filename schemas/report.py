"""What the report and a run's summary are made from."""

from dataclasses import dataclass

import polars as pl

from schemas.model import Model


@dataclass(frozen=True)
class Universe:
    """Every series' newest forecast."""

    models: dict[str, Model]  # those with rows, in the order of the settings
    latest: pl.DataFrame  # by symbol, then in the models' order
