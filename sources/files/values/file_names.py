"""What a file's name says of its symbol and date."""

import re
from datetime import date
from pathlib import PurePosixPath

from sources.files.layout.column_names import normalise
from sources.files.paths import PRICE_SUFFIXES
from sources.files.values.date_spellings import read_stamp

_STAMP = r"(?:(?:19|20)\d\d[-_][01]\d(?:[-_][0-3]\d)?|(?:19|20)\d\d[01]\d[0-3]\d)"
# Each captures the symbol. They are applied in turn, so that several may peel one name.
_DECORATIONS = [
    re.compile(pattern, re.I)
    for pattern in (
        r"(.+?) ?\(\d+\)",  # a browser's second download
        r"(.+)_\d+_\d+_\d{4}-\d+_\d+_\d{4}_historical_data_coinmarketcap",
        r"Quote-Equity-(.+?)-[A-Z]{2}-\d\d-\d\d-\d{4}.*",  # NSE
        r"Download Data - [A-Z]+_[A-Z]+_[^_]*_(.+)",  # MarketWatch
        r"Historical_?(?:Data|Quotes|Prices)[-_ ](?!\d{10,})(.+)",  # Nasdaq, whose number is a time
        r"(?:Dados Hist.+ricos -|Datos hist.+ricos del?) (.+)",  # Investing.com
        r"(.+?)(?: Stock Price History|(?: -)? Historische Daten| - Donn.+es Historiques)",
        r"daily_(?:adjusted_)?(.+)",  # Alpha Vantage
        rf"(.+?)(?:[-_ ](?:to[-_ ])?{_STAMP})+",
        r"(.+?)(?:,? |[-_])(?:1d|d1|daily)",  # Binance, TradingView
        r"(.+?)(?:[-_ ](?:historical|history|daily|stock|data|prices?|ohlcv?|eod))+",
    )
]
_STOOQ = re.compile(r"([a-z0-9^-]+)(?:[_.](us|uk|de|jp|hk|hu|f))?(_d)?")
_GENERIC_WORDS = """
    historical history data prices? quotes? table export(ed)? download(ed)? output sheet book file
    daily stocks? chart series timeseries time close closing eod ohlcv? untitled new results? query
    grid part input copy of market share index my raw workbook report"""
_GENERIC = re.compile(rf"(?:(?:{'|'.join(_GENERIC_WORDS.split())})[\d_]*)+")
_SUFFIX = "|".join(map(re.escape, PRICE_SUFFIXES | {".dat", ".prn", ".json"}))
_SUFFIXES = re.compile(rf"(?<=.)(?:{_SUFFIX})+$", re.I)
_DAY_IN_NAME = re.compile(r"(?<!\d)(?:\d{4}([-_.]?)\d\d\1\d\d|\d\d-?[A-Za-z]{3}-?\d{4})(?!\d)")


def symbol_from_name(name: str) -> str:
    """The symbol that a path suggests, without the decoration that vendors add."""
    path = PurePosixPath(name)
    for folder in reversed(path.parent.parts):
        if partition := re.fullmatch(r"(?:symbol|ticker)=(.+)", folder, re.I):
            return partition[1]
    symbol = stem = _SUFFIXES.sub("", path.name).strip()
    if (stooq := _STOOQ.fullmatch(stem)) and (stooq[2] or stooq[3]):
        return ".".join(filter(None, stooq.groups()[:2])).upper()
    for decoration in _DECORATIONS:
        if found := decoration.fullmatch(symbol):
            symbol = found[1]
    is_ticker = symbol.isupper() and len(symbol) <= 5  # such as GRID, NEW or EOD
    if is_ticker or not _GENERIC.fullmatch(normalise(symbol)):
        return symbol
    # Such a name says nothing of the series, so no other file may share it.
    return f"{path.parent.name}/{stem}" if path.parent.name else stem


def date_from_name(name: str) -> date | None:
    """The one date in a file's name, if it is spelled beyond doubt."""
    found = [match[0] for match in _DAY_IN_NAME.finditer(PurePosixPath(name).name)]
    return read_stamp(found[0].replace("_", "-")).day_first if len(found) == 1 else None


def family_of(name: str) -> str:
    """A name without its dates: the files of one daily download share it."""
    return re.sub(r"\d+(?:-?[A-Za-z]{3}-?\d+)?", "#", PurePosixPath(name).name)
