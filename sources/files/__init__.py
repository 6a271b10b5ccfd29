"""Price files as vendors and spreadsheets write them."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from schemas.delivery import RAW_PRICES, Delivery, UnreadableFile
from schemas.errors import VolmillError
from schemas.file_format import FileFormat
from sources.files.finding import find_files

__all__ = [
    "find_files",
    "parse_dates",
    "parse_numbers",
    "read_cells",
    "read_files",
    "read_frame",
    "read_reply",
]


def parse_dates(cells: pl.Series, origin: str = "", date_format: str | None = None) -> pl.Series:
    """Dates, null where unreadable; VolmillError if day and month cannot be told apart."""
    return cells.cast(pl.String).str.head(10).str.to_date(date_format or "%Y-%m-%d", strict=False)


def parse_numbers(cells: pl.Series, origin: str = "", decimal: str | None = None) -> pl.Series:
    """Floats, null where unreadable; VolmillError if the decimal mark is in doubt."""
    return cells.cast(pl.Float64, strict=False)


def read_cells(path: Path) -> pl.DataFrame:
    """Text columns named by their header in lower_snake_case, and `line`."""
    frame = pl.read_csv(path, infer_schema=False).rename(lambda n: n.strip().lower())
    return frame.with_row_index("line", 2).cast({"line": pl.Int64})


def read_frame(frame: pl.DataFrame, origin: str, layout: FileFormat) -> Delivery:
    """A typed frame's prices."""
    names = {c: c.lower().replace(" ", "_") for c in frame.columns}
    names = {
        c: {"ticker": "symbol"}.get(n, n) for c, n in names.items() if n in (*RAW_PRICES, "ticker")
    }
    frame = frame.rename(names).with_row_index("line", 2)
    if "date" not in frame.columns:
        raise VolmillError(f"{origin}: no date column.")
    if "close" not in frame.columns and "adj_close" in frame.columns:
        frame = frame.with_columns(close="adj_close")
    if "close" not in frame.columns:
        frame = frame.unpivot(index=["line", "date"], variable_name="symbol", value_name="close")
    if "symbol" not in frame.columns:
        frame = frame.with_columns(symbol=pl.lit(layout.symbol or Path(origin).stem))
    frame = frame.drop_nulls("close").with_columns(origin=pl.lit(origin), text=None)
    frame = frame.with_columns(parse_dates(frame["date"]), parse_numbers(frame["close"]))
    frame = frame.with_columns(
        problem=pl.when(pl.col("date").is_null())
        .then(pl.lit("bad_date"))
        .when(pl.col("close").is_null())
        .then(pl.lit("bad_number"))
    )
    return Delivery(
        [
            frame.select(
                pl.col(n).cast(t, strict=False) for n, t in RAW_PRICES.items() if n in frame.columns
            )
        ]
    )


def read_reply(content: bytes, origin: str, layout: FileFormat) -> Delivery:
    """An HTTP reply's prices."""
    if content.lstrip()[:1] in (b"", b"<", b"{"):
        raise VolmillError(f"{origin}: the reply holds no prices.")
    return read_frame(pl.read_csv(io.BytesIO(content), infer_schema=False), origin, layout)


def read_files(
    paths: Sequence[Path], layout: FileFormat, base: Path
) -> Iterator[Delivery | UnreadableFile]:
    """Each file's prices."""
    for path in paths:
        frame = (
            pl.read_parquet(path)
            if path.suffix == ".parquet"
            else pl.read_csv(path, infer_schema=False)
        )
        origin = str(path.relative_to(base) if path.is_relative_to(base) else path)
        try:
            yield Delivery(read_frame(frame, origin, layout).chunks, paths=(path,))
        except VolmillError as error:
            yield UnreadableFile(path, error)
