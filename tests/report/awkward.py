"""The report tests' prices and settings, and how they read a page without a browser."""

import base64
import html
import json
import re
import zlib

import numpy as np
import polars as pl

from reports.site.output_files import data_of
from tests.harness import simulated_prices

DAYS = 620
HOSTILE = ["BTC/USDT", "../x", "<b>", "</script><i>", "aaa", "__proto__", "a|b*c*"]
HOSTILE += ["^GSPC", "CON", "a&model=b#c d+%41"]
LONG = [f"Global Equity Fund With A Very Long Name, Accumulating Class {end}" for end in "AB"]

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

[[portfolios]]
name = "book"
positions = "book.csv"
"""
CURRENCY = "<A HREF='X'>USD</A>"
BOOK = f"""date,symbol,value,currency
2021-01-04,AAA,3000000,{CURRENCY}
2021-01-04,<b>,-400000,{CURRENCY}
"""


def awkward_prices():
    """JUMP and <b> end in a huge move, GROWS is integrated, SHORT falls back, TINY is too short.

    GLITCH was a hundred times too high three days ago, FROZEN has stood still for twelve, DEAD has
    stopped, and GAP has only just resumed.
    """
    first = ["AAA", "JUMP", "SHORT", "TINY", "DEAD", *HOSTILE[:7]]
    more = ["GLITCH", "FROZEN", "GAP", *HOSTILE[7:], *LONG]
    prices = pl.concat([simulated_prices(first, DAYS), simulated_prices(more, DAYS, seed=3)])
    symbol, left = pl.col("symbol"), DAYS - pl.int_range(pl.len()).over("symbol")
    jumped = symbol.is_in(["JUMP", "<b>"]) & (left <= 3)
    factor = pl.when(jumped).then(7.3).when(symbol == "GLITCH", left == 4).then(100).otherwise(1)
    moving = pl.when((symbol != "FROZEN") | (left > 12)).then(pl.col("close") * factor)
    prices = prices.with_columns(close=moving.forward_fill()).remove(
        ((symbol == "SHORT") & (left > 80))
        | ((symbol == "TINY") & (left > 3))
        | ((symbol == "DEAD") & (left < 10))
        | ((symbol == "GAP") & left.is_between(3, 16))
    )
    returns = np.random.default_rng(2).standard_normal(DAYS) * np.geomspace(0.05, 4, DAYS)
    closes = pl.Series("close", 100 * np.exp(returns.cumsum() / 100))
    return pl.concat([prices, simulated_prices(["GROWS"], DAYS).with_columns(closes)])


def source(mill, symbol=None, page="index.html"):
    """A page's HTML, or what a symbol's data file puts into its page."""
    text = (mill.folder / "report" / (data_of(symbol) if symbol else page)).read_text()
    if not symbol:
        return text
    fields = json.loads(re.search(r"showSymbol\((.*)\);", text)[1])
    numbers = f'<script id="numbers" type="application/json">"{fields["numbers"]}"</script>'
    return zlib.decompress(base64.b64decode(fields["text"])).decode() + numbers


def words(page):
    """What a reader sees."""
    shown = re.sub(r"<script.*?</script>|<[^>]+>", " ", page, flags=re.S)
    return re.sub(r" ([.,:])", r"\1", " ".join(html.unescape(shown).split()))


def section(page, name):
    return re.search(rf'<section id="{name}".*?</section>', page, flags=re.S)[0]


def table(page):
    """The text of the table of all symbols."""
    rows = json.loads(re.search(r'id="rows".*?>(.*?)</script>', page)[1])
    return pl.DataFrame(rows["text"])


def unpacked(packed):
    planes = np.frombuffer(zlib.decompress(base64.b64decode(packed)), np.uint8).reshape(6, -1)
    mantissas, exponents = (
        np.ascontiguousarray(part.T).view(kind).ravel().tolist()
        for part, kind in ((planes[:4], "<u4"), (planes[4:], "<u2"))
    )
    return [
        float(f"{'-' * (m % 2)}{m // 2}e{e - 308}") if e else None
        for m, e in zip(mantissas, exponents, strict=True)
    ]


def charts(page, kind):
    """Each chart of a kind, as its traces by name; of a band, the lower edge."""
    numbers = unpacked(json.loads(re.search(r'id="numbers".*?>(.*?)</script>', page)[1]))

    def resolve(value):
        if "numbers" in value:
            return numbers[slice(*value["numbers"])]
        if "days" in value:
            days = np.cumsum(numbers[slice(*value["days"])]).astype(int)
            return days.astype("datetime64[D]").astype(str).tolist()
        if "reach" in value:
            return np.add(value["centre"], value["side"] * np.array(value["reach"])).tolist()
        return value

    texts = re.findall(rf'data-chart="{kind}".*?json">(.*?)</script>', page, flags=re.S)
    figures = (json.loads(text, object_hook=resolve) for text in texts)
    return [{trace["name"]: trace for trace in figure["data"]} for figure in figures]


def as_drawn(values, digits=4):
    """Charts keep four significant digits, and seven of prices and money."""
    return [float(f"{value:.{digits}g}") for value in values]
