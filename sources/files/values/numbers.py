"""Numbers as people write them, and the evidence for the decimal mark."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from schemas.errors import VolmillError

MISSING = frozenset(
    {"", ".", "..", "-", "--", "---", "\u2013", "\u2014", "?", "\\n", "<na>", "#n/a n/a", "#na"}
    | {"null", "none", "nan", "na", "n/a", "n.a.", "#n/a", "nd", "n/d", "nil", "missing", "#nv"}
)
_CODES = "USD|EUR|GBP|GBp|GBX|CHF|JPY|CNY|CAD|AUD|NZD|HKD|SGD|INR|BRL|SEK|NOK|DKK|PLN|ZAR|KRW|MXN"
_CURRENCY = rf"[A-Z]{{0,2}}\$|[€£¥₹₩₽₺₪฿元円]|{_CODES}|Rs\.?|kr\.?|zł"
_DECORATION = rf"^'|\s*(?:{_CURRENCY})\s*"
_GAPS = "[ '\u2019\u00a0\u202f\u2009]"
# The minus sign, and full-width digits and marks. Unicode normalisation would make 12² into 122.
_OTHER_FORMS = {"\u2212": "-"} | {chr(ord(sign) + 0xFEE0): sign for sign in "0123456789.,+-"}
_SCALES = {"K": 1e3, "k": 1e3, "M": 1e6, "B": 1e9}
_NUMBER_LIKE = re.compile(
    rf"[-+(\u2212]?(?:{_CURRENCY})?\s*[-+]?[.,]?\d(?:[\d.,]|{_GAPS})*"
    rf"(?:[eE][-+]?\d+)?\s*(?:{_CURRENCY}|[KkMB%])?\)?"
)
# Numbers whose one mark cannot part thousands.
_PLAIN = {
    mark: rf"^-?\$?(?:\d+[{mark}](?:\d{{1,2}}|\d{{4,}})|(?:0|\d{{4,}})[{mark}]\d+)$"
    for mark in ".,"
}
# A mark that a few stray cells contradict still stands; those cells become rejected rows.
_STRAY_SHARE = 0.1


def _pattern(decimal: str) -> str:
    """A whole number written with this decimal mark; groups are Western or Indian."""
    point, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    grouped = "|".join(rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}})+" for mark in (group, _GAPS))
    whole = rf"\d+|{grouped}|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    return rf"^[-+]?(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?$"


def looks_like_number(cell: str) -> bool:
    """Whether a cell is a number in any spelling."""
    return len(cell) < 60 and _NUMBER_LIKE.fullmatch(cell) is not None


def has_fraction(cell: str) -> bool:
    """Whether a cell is a number that no code or counter could be."""
    return len(cell) < 40 and re.fullmatch(r"-?\d+[.,]\d*[1-9]\d*", cell) is not None


def holds_words(cells: list[str]) -> bool:
    """Whether a column's first cells hold text, and no number."""
    return not any(map(looks_like_number, cells)) and not MISSING.issuperset(map(str.lower, cells))


def proves_dot(cell: str) -> bool:
    """Whether a cell is a bare number whose dot cannot be a thousands mark."""
    return re.match(_PLAIN["."], cell) is not None


def is_missing(cells: pl.Series) -> pl.Series:
    """Which cells say that there is no value."""
    if cells.dtype == pl.String:
        return cells.str.strip_chars().str.to_lowercase().is_in(MISSING).fill_null(True)
    return cells.cast(pl.Float64, strict=False).is_nan().fill_null(True)


def _bare(cells: pl.Expr) -> pl.Expr:
    return (
        cells.str.strip_chars()
        .str.replace('^="(.*)"$', "$1")
        .str.replace_all(_DECORATION, "")
        .str.replace_many(_OTHER_FORMS)
        .str.replace(r"^\((.*)\)$", "-$1")
    )


def to_numbers(cells: pl.Series, decimal: str, scaled: bool = False) -> pl.Series:
    """Floats, null where a cell is no number. `scaled` admits 73.4K and 1.2M."""
    if cells.dtype != pl.String:
        return cells if cells.dtype == pl.Float64 else cells.cast(pl.Float64, strict=False)
    # Most cells need one cheap change at most; only the rest are matched against the grammar.
    if decimal == ",":
        bare = cells.str.replace(".", "!", literal=True).str.replace(",", ".", literal=True)
    else:
        bare = cells.str.strip_prefix("$")
    numbers = bare.cast(pl.Float64, strict=False)
    if numbers.null_count() == cells.null_count():
        return numbers
    unread = (numbers.is_null() & cells.is_not_null()).arg_true()
    return numbers.scatter(unread, _spelled_out(cells.gather(unread), decimal, scaled))


def _spelled_out(cells: pl.Series, decimal: str, scaled: bool) -> pl.Series:
    cell = pl.col("cell")
    frame = cells.to_frame("cell").lazy().select(_bare(cell), scale=1.0)
    if scaled:
        scale = cell.str.tail(1).replace_strict(_SCALES, default=1.0)
        frame = frame.select(cell.str.replace(r"\s*[KkMB]$", ""), scale=scale)
    digits = cell.str.replace_all(rf"[^-+\deE{decimal}]", "").str.replace(",", ".", literal=True)
    number = digits.cast(pl.Float64, strict=False) * pl.col("scale")
    valid = cell.str.contains(_pattern(decimal))
    return frame.select(pl.when(valid).then(number)).collect(engine="in-memory").to_series()


class DecimalEvidence(NamedTuple):
    """Counts of the cells that only one decimal mark can explain."""

    dot: int
    comma: int
    doubtful: str | None  # a cell that the two marks read differently

    def verdict(self, origin: str) -> str | None:
        """The mark that the cells prove, if any."""
        fewer, more = sorted((self.dot, self.comma))
        if fewer > max(1, _STRAY_SHARE * more) or fewer == more > 0:
            raise mixed_marks(origin)
        return ("." if self.dot > self.comma else ",") if more else None


def decimal_evidence(columns: Iterable[pl.Series]) -> DecimalEvidence:
    """What columns of text prove of the decimal mark."""
    dots, commas, doubtful = 0, 0, None
    for cells in (column for column in columns if column.dtype == pl.String):
        plain_dot, plain_comma = (cells.str.contains(_PLAIN[mark]) for mark in ".,")
        rest = cells.filter(~(plain_dot | plain_comma) & cells.str.contains("[.,]"))
        dots, commas = dots + int(plain_dot.sum()), commas + int(plain_comma.sum())
        if rest.len():
            rest = pl.select(_bare(pl.lit(rest)).str.replace(r"\s*[KkMB%]$", "")).to_series()
            dot, comma = (rest.str.contains(_pattern(mark)) for mark in ".,")
            dots, commas = dots + int((dot & ~comma).sum()), commas + int((comma & ~dot).sum())
            doubtful = doubtful or next(iter(rest.filter(dot & comma)), None)
    return DecimalEvidence(dots, commas, doubtful)


def mixed_marks(origin: str) -> VolmillError:
    """The refusal of a column that uses both marks."""
    return VolmillError(
        f"{origin}: some prices have a decimal point and others a decimal comma. Mend the file, or "
        'set decimal = "." or "," for this source in volmill.toml to reject the other rows.'
    )


def doubtful_mark(origin: str, example: str) -> VolmillError:
    """The refusal of a column that either mark explains."""
    return VolmillError(
        f"{origin}: the mark in {example} could be a decimal or a thousands mark.\n"
        'Set decimal = "." or "," for this source in volmill.toml.'
    )


def parse_numbers(cells: pl.Series, origin: str = "", decimal: str | None = None) -> pl.Series:
    """A whole column as floats, null where unreadable; VolmillError if the mark is in doubt."""
    if decimal is None:
        evidence = decimal_evidence([cells])
        decimal = evidence.verdict(origin)
        # With nothing to compare it with, a lone 0.205 or 1.125 is what it seems; 1,125 is not.
        if decimal is None and evidence.doubtful and "," in evidence.doubtful:
            raise doubtful_mark(origin, evidence.doubtful)
    return to_numbers(cells, decimal or ".").fill_nan(None).alias(cells.name)
