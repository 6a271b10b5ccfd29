"""`volmill inspect`: how files would be read. Nothing is stored."""

import argparse
import sys
from functools import cmp_to_key
from pathlib import Path

import polars as pl

from reports.text.formatting import counted, format_table, printable, printable_lines, write_csv
from schemas.delivery import RAW_PRICES, Origin
from schemas.errors import VolmillError
from schemas.price_columns import CLOSE_COLUMNS
from schemas.price_rules import as_rejections, price_rules, split_duplicates, split_invalid
from schemas.settings.project import Project
from sources.files.explain import explain_file
from sources.files.paths import find_files

_SYMBOLS_SHOWN = 12
_REJECTIONS_SHOWN = 5
_CLOSES = pl.selectors.by_name(CLOSE_COLUMNS, require_all=False)


def main(args: argparse.Namespace, project: Project) -> int:
    """Describe each file, or print the accepted rows; 2 if any file cannot be read."""
    paths = dict.fromkeys(path for name in args.paths for path in find_files(name, Path.cwd()))
    status, prices, origins = 0, [], []
    for path in paths:
        source = project.source_for(path)
        try:
            raw, explanations = explain_file(path, source, project.folder)
        except VolmillError as error:
            print(printable_lines(str(error)), file=sys.stderr)
            status = error.exit_status
            continue
        # The schema's rules, without pandera: importing it would triple this command's time.
        failures = [
            pl.when(~rule).then(pl.lit(reason))
            for name, rules in price_rules(project.today(), source.allow_non_positive).items()
            for reason, rule in rules.items()
            if name in raw.columns
        ]
        reasons = raw.select(pl.coalesce("problem", *failures)).to_series()
        valid, invalid = split_invalid(raw, reasons, source.allow_non_positive)
        key = ["origin", "symbol", "date"]
        accepted, conflicting = split_duplicates(valid.sort(key, maintain_order=True), key)
        rejected = pl.concat([invalid, as_rejections(conflicting, "conflicting_duplicate")])
        if args.format == "csv":
            prices.append(accepted.select(*key, _CLOSES))
            modified = path.stat().st_mtime_ns
            for name, last in valid.group_by("origin").agg(pl.max("date")).iter_rows():
                origins.append(Origin(0, name, name, modified, "", None, last_date=last))
            if rejected.height:
                print(f"{printable(path.name)}: {_tally(rejected)}", file=sys.stderr)
        else:
            for origin, findings in explanations.items():
                _print_findings(origin, findings)
            _print_rows(accepted, rejected.sort("origin", "line"))
    if prices:
        _print_csv(prices, origins)
    return status


def _print_csv(prices: list[pl.DataFrame], origins: list[Origin]) -> None:
    columns = pl.DataFrame(schema=RAW_PRICES).select("symbol", "date", *CLOSE_COLUMNS)
    rows = pl.concat([columns, *prices], how="diagonal")
    origins.sort(key=lambda origin: (origin.modified, origin.origin))
    origins.sort(key=cmp_to_key(lambda one, other: 1 if one.overrides(other) else -1))
    precedence = pl.col("origin").cast(pl.Enum([origin.origin for origin in origins]))
    key = ["symbol", "date"]
    kept = rows.sort(*key, precedence).unique(key, keep="last", maintain_order=True)
    if repeats := rows.height - kept.height:
        print(
            f"{counted(repeats, 'price')} in more than one file: the one that a run would keep "
            "is shown. A run also checks that such files hold the same series.",
            file=sys.stderr,
        )
    rows = kept.drop("origin")
    if sys.stdout.isatty():
        spellings = {symbol: printable(symbol) for symbol in rows["symbol"].unique()}
        rows = rows.with_columns(pl.col("symbol").replace(spellings))
    write_csv(rows, sys.stdout)


def _print_findings(origin: str, findings: dict[str, str]) -> None:
    print(printable(origin))
    width = max(map(len, findings))
    for topic, finding in findings.items():
        print(f"  {topic:<{width}}  {printable(finding)}")
    print()


def _tally(rejected: pl.DataFrame) -> str:
    reasons = rejected["reason"].value_counts().sort("reason").iter_rows()
    listing = ", ".join(f"{count:,} {reason}" for reason, count in reasons)
    return f"{counted(rejected.height, 'row')} rejected ({listing})"


def _print_rows(accepted: pl.DataFrame, rejected: pl.DataFrame) -> None:
    price = pl.coalesce(reversed(accepted.select(_CLOSES).columns)).sort_by("date")
    symbols = accepted.group_by("symbol").agg(
        prices=pl.len(),
        first_date=pl.col("date").min(),
        last_date=pl.col("date").max(),
        first_price=price.first(),
        last_price=price.last(),
    )
    print(f"{counted(accepted.height, 'price')} of {counted(symbols.height, 'symbol')} accepted")
    _print_some(symbols.sort("symbol"), _SYMBOLS_SHOWN)
    if rejected.height:
        print(_tally(rejected))
        where = ["source"] * (rejected["origin"].n_unique() > 1)
        listing = rejected.rename({"origin": "source"}).select(
            *where, "line", "symbol", "reason", pl.col("text").str.head(70)
        )
        _print_some(listing, _REJECTIONS_SHOWN)


def _print_some(rows: pl.DataFrame, most: int) -> None:
    if rows.height:
        print(format_table(rows.head(most), digits=8))
    if rows.height > most:
        print(f"... and {rows.height - most:,} more")
    print()
