"""The report tests' prices and settings, and how they read a page without a browser."""

import html
import json
import re

import numpy as np
import polars as pl

from reports.site.output_files import page_of
from tests.harness import simulated_prices

DAYS = 620
HOSTILE = ["BTC/USDT", "../x", "<b>", "</script><i>", "aaa", "__proto__", "a|b*c*"]

SETTINGS = """
[[models]]
name = "garch"

[[models]]
name = "gjr-t"
symbols = ["AAA", "NONE"]
variance = "gjr"
distribution = "t"

[[models]]
name = "level"
symbols = ["AAA", "SHORT"]
returns = "none"
variance = "constant"
ar = 1

[[models]]
name = "change"
symbols = ["AAA"]
returns = "difference"
variance = "ewma"

[[models]]
name = "same-day"
symbols = ["aaa"]
variance = "constant"
x = "AAA"
x_lags = [0]
"""


def awkward_prices():
    """JUMP and <b> end in a huge move, GROWS is integrated, SHORT falls back, TINY is too short."""
    prices = simulated_prices(["AAA", "JUMP", "SHORT", "TINY", "DEAD", *HOSTILE], DAYS)
    symbol, left = pl.col("symbol"), DAYS - pl.int_range(pl.len()).over("symbol")
    jumped = symbol.is_in(["JUMP", "<b>"]) & (left <= 3)
    prices = prices.with_columns(close=pl.col("close") * pl.when(jumped).then(7.3).otherwise(1))
    prices = prices.remove(
        ((symbol == "SHORT") & (left > 80))
        | ((symbol == "TINY") & (left > 3))
        | ((symbol == "DEAD") & (left < 10))
    )
    returns = np.random.default_rng(2).standard_normal(DAYS) * np.geomspace(0.05, 4, DAYS)
    closes = pl.Series("close", 100 * np.exp(returns.cumsum() / 100))
    return pl.concat([prices, simulated_prices(["GROWS"], DAYS).with_columns(closes)])


def source(mill, symbol=None):
    return (mill.folder / "report" / (page_of(symbol) if symbol else "index.html")).read_text()


def words(page):
    """What a reader sees."""
    shown = re.sub(r"<script.*?</script>|<[^>]+>", " ", page, flags=re.S)
    return " ".join(html.unescape(shown).split())


def charts(page, kind):
    """Each chart of a kind, as its traces by name; of a band, the lower edge."""
    found = []
    for text in re.findall(rf'data-chart="{kind}".*?json">(.*?)</script>', page, flags=re.S):
        traces, x = {}, None
        for trace in json.loads(text)["data"]:
            x = trace.setdefault("x", x)
            traces[trace["name"]] = trace
        found.append(traces)
    return found
