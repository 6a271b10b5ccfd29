"""The text of `volmill demo`."""

import shlex
from pathlib import Path

import polars as pl

from reports.text.fit_summary import format_summaries
from reports.text.formatting import format_table, printable_lines
from schemas.report import FitSummary


def format_demo(
    apple: list[FitSummary], dax: list[FitSummary], latest: pl.DataFrame, gains: pl.DataFrame
) -> str:
    """The two fits that R reproduces, the forecasts, and how the models did."""
    return f"""
R's fGarch prints the same AAPL estimates, criteria and tests, digit for digit.

{format_summaries(apple)}


R's rugarch gives the same DAX estimates, to within 0.0001.

{format_summaries(dax)}


The next session, in percent. The DAX series ends in 1998, so it is stale.

{format_table(latest)}


How much better than EWMA each forecast was in 2016-2018, by QLIKE. The ensemble's weights were
trained on stocks of those years, so for it this is not out of sample.

{format_table(gains)}
"""


def next_steps(folder: Path, command: str, query: str) -> str:
    """Commands to try."""
    steps = [f'{command} sql "{query}"', f"{command} backtest", f"{command} serve"]
    return printable_lines("\n  ".join(["\nTry next:", f"cd {shlex.quote(str(folder))}", *steps]))
