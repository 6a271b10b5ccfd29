"""The output of `volmill sql`. CSV and JSON stream, so they can be of any size."""

import sys
from collections.abc import Iterable

import polars as pl

from reports.text.formatting import format_table, write_csv

MOST_TABLE_ROWS = 10_000


def print_frames(frames: Iterable[pl.DataFrame], style: str) -> None:
    """Print one result's frames as a `table`, `csv` or `json`."""
    if style == "csv":
        for index, frame in enumerate(frames):
            write_csv(frame, sys.stdout, header=index == 0)
    elif style == "json":
        _print_json(frames)
    elif frames := list(frames):
        rows = pl.concat(frames)
        print(format_table(rows.head(MOST_TABLE_ROWS), null="NULL"))
        if rows.height > MOST_TABLE_ROWS:
            print(f"Cut at {MOST_TABLE_ROWS:,} rows; --format csv gives all.", file=sys.stderr)


def _print_json(frames: Iterable[pl.DataFrame]) -> None:
    opening, closing = "[", ""
    for frame in frames:
        if frame.height:
            sys.stdout.write(opening + frame.write_json()[1:-1])
            opening = ","
        closing = "[]\n" if opening == "[" else "]\n"
    sys.stdout.write(closing)
