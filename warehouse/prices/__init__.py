"""The DuckDB price store: merging deliveries into it, reading batches, and exporting it."""

from warehouse.prices.export import Exported
from warehouse.prices.intake import Added, Intake
from warehouse.prices.store import PriceStore

__all__ = ["Added", "Exported", "Intake", "PriceStore"]
