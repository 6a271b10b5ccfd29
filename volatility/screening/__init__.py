"""Screening: which returns a fit sees, judged only from what was known on each date."""

from volatility.screening.context import Context
from volatility.screening.screen import Screen, View

__all__ = ["Context", "Screen", "View"]
