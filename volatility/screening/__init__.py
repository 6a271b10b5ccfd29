"""Screening: which returns a fit sees, decided only from what was known on each date."""

from volatility.screening.context import Context
from volatility.screening.screen import Screen

__all__ = ["Context", "Screen"]
