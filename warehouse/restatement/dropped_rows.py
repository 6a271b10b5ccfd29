"""Which of the rows that a file's new version lacks were wrong.

Files also lose rows because they roll, drop a symbol, or are cut short, and those prices must
stay. So a row counts as wrong only where none of that explains why it is gone.
"""

from dataclasses import replace

import polars as pl

from warehouse.restatement.merge_state import MergeState
from warehouse.store.price_rows import among, in_groups
from warehouse.store.price_writes import KEY
from warehouse.store.spool import Spool

FEW = 5  # rows of a symbol, or dates
FAR = 45  # days between a mistyped date and the file's others

_SERIES = ("origin_id", "symbol_id")
_DATE = pl.col("date")
# The same for two dates that differ in the year, or have the day and month swapped.
_DAY_AND_MONTH = (
    pl.min_horizontal(_DATE.dt.day(), _DATE.dt.month()).cast(pl.Int32) * 32
    + pl.max_horizontal(_DATE.dt.day(), _DATE.dt.month())
).alias("day_and_month")
_ADVANCED = pl.col("last") > pl.col("was_last")
_WITHIN = _DATE.is_between("first", "last")
_OWN_ROWS = "prices JOIN versions USING (origin_id) WHERE date BETWEEN was_first AND was_last"


def wrong_rows(merge: MergeState, spool: Spool, delivered: pl.DataFrame) -> pl.DataFrame:
    """symbol_id, origin_id and date of the rows to withdraw, once the delivery is merged."""
    versions = _versions(merge)
    dropped, dates = _dropped(merge, spool, delivered, versions) if versions.height else ([], [])
    if not dropped:
        return pl.DataFrame(schema=dict.fromkeys(_SERIES, pl.Int32) | {"date": pl.Date})
    rows = pl.concat(dropped)
    wrong = [
        rows.filter("hole"),
        _mistyped(rows, pl.concat(dates).unique().join(versions, on="origin_id")),
        _redated(merge, rows),
        *(_phantoms(merge, spool, each) for each in rows.partition_by("origin_id")),
    ]
    keys = pl.concat(each.select(*_SERIES, "date") for each in wrong).unique()
    return keys.join(merge.withheld.undone_gaps(), on=keys.columns, how="anti")


def _versions(merge: MergeState) -> pl.DataFrame:
    """The span of each changed file's accepted rows, now and when it was last read."""
    before = merge.origins.earlier.select(
        "origin_id", was_first="first_date", was_last="last_date", was_run="run_id"
    )
    now = merge.origins.frame().select("origin_id", first="first_date", last="last_date")
    judged = pl.col("origin_id").is_in(list(merge.rewritten - merge.refused))
    return before.filter(judged).join(now, on="origin_id").drop_nulls()


def _dropped(
    merge: MergeState, spool: Spool, delivered: pl.DataFrame, versions: pl.DataFrame
) -> tuple[list[pl.DataFrame], list[pl.DataFrame]]:
    """Those of the dropped rows that may be wrong, and the dates of all."""
    symbols = merge.symbols.delivered().join(delivered, on="symbol", how="left")
    symbols = symbols.with_columns(pl.col("n_rows").fill_null(0))
    # A symbol that has no more prices than were delivered has lost none.
    suspects = symbols.filter(pl.col("n_prices") != pl.col("n_rows"))["symbol_id"]
    first, last = versions.select(pl.min("was_first"), pl.max("was_last")).row(0)
    own_rows = (
        f"{_OWN_ROWS} AND {among(versions['origin_id'], 'origin_id')} "
        f"AND date BETWEEN '{first}' AND '{last}'"
    )
    owned = merge.database.query(
        f"SELECT symbol_id, count(*) AS n_owned FROM {own_rows} AND {among(suspects)} GROUP BY ALL",
        versions=versions,
    )
    symbols = symbols.join(owned, on="symbol_id", how="left").sort("symbol")
    symbols = symbols.filter((pl.col("n_rows") > 0) | (pl.col("n_owned") > 0))
    # A row that is there but cannot be read says nothing against the stored price.
    rejected = pl.concat(merge.rejected).join(symbols, on="symbol").select(KEY)
    runs = merge.database.query("SELECT run_number, run_id FROM runs")
    dropped, dates = [], []
    for group in in_groups(symbols, pl.max_horizontal("n_rows", "n_owned")):
        ids = group.drop_nulls("n_owned")["symbol_id"]
        if ids.is_empty():
            continue
        stored = merge.database.query(
            "SELECT origin_id, symbol_id, date, close, run_number "
            f"FROM {own_rows} AND {among(ids)}",
            versions=versions,
        )
        kept = spool.take(group["symbol"])
        kept = kept.select("origin_id", "date", symbol_id=group["symbol_id"].gather(kept["rank"]))
        rows = stored.join(kept, on=KEY, how="anti").join(rejected, on=KEY, how="anti")
        if rows.height:
            dates.append(rows.select("origin_id", "date").unique())
            rows = rows.join(versions, on="origin_id").join(runs, on="run_number", how="left")
            rows = rows.join(group.select("symbol_id", "n_prices"), on="symbol_id")
            dropped.append(_described(rows, kept.join(rows, on=_SERIES, how="semi")))
    return dropped, dates


def _described(rows: pl.DataFrame, kept: pl.DataFrame) -> pl.DataFrame:
    """Dropped rows, with how they lie among the rows that their file has of the symbol now."""
    place, count = pl.int_range(pl.len()).over(_SERIES), pl.len().over(_SERIES)
    kept = kept.sort(*_SERIES, "date")
    sides = {
        "backward": kept.select(*_SERIES, "date", previous="date", n_before=place + 1),
        "forward": kept.select(*_SERIES, "date", following="date", n_after=count - place),
    }
    rows = rows.sort(*_SERIES, "date").with_columns(_DAY_AND_MONTH)
    for strategy in ("backward", "forward"):
        rows = rows.join_asof(
            sides[strategy], on="date", by=_SERIES, strategy=strategy, check_sortedness=False
        )
    twins = kept.select(*_SERIES, _DAY_AND_MONTH, twin=True).unique()
    rows = rows.join(twins, on=[*_SERIES, "day_and_month"], how="left", maintain_order="left")

    previous, following = pl.col("previous"), pl.col("following")
    before, after = pl.col("n_before"), pl.col("n_after")
    # A mistyped date must not make all that lies between it and the other rows a hole.
    follows = previous >= pl.col("was_first")
    near = (following - previous).dt.total_days() <= 7 * (pl.min_horizontal(before, after) + 1)
    between = (follows & following.is_not_null()).fill_null(False)
    hole = between & (between.sum().over(_SERIES) <= (before + after) // 2)
    after_last = (follows & following.is_null()).fill_null(False)
    tail = after_last & (after_last.sum().over(_SERIES) <= before.clip(upper_bound=FEW))
    last_read = pl.col("run_id").eq_missing(pl.col("was_run"))
    return rows.with_columns(
        hole=hole & (near | (~_ADVANCED & (count <= FEW))),
        tail=tail & ((before > 1) | ((_DATE - previous).dt.total_days() <= 7)),
        last_read=last_read & (last_read.sum().over(_SERIES) <= FEW),
        n_dropped=count,
    ).filter(pl.col("hole") | pl.col("last_read") | (place < FEW) | (place >= count - FEW))


def _mistyped(rows: pl.DataFrame, dates: pl.DataFrame) -> pl.DataFrame:
    """Rows on a few dates that lie far from all others of the file."""
    side = ("origin_id", pl.col("last") < _DATE)
    distance = pl.max_horizontal(_DATE - pl.col("last"), pl.col("first") - _DATE).dt.total_days()
    gap = distance - distance.shift(fill_value=0)
    far = dates.filter(~_WITHIN).sort(distance).filter((gap > FAR).cum_max().over(*side))
    far = far.filter(pl.len().over(*side) <= FEW)
    # A file that has moved on may just have carried a late correction.
    overlaps = (pl.col("was_first") <= pl.col("last")) & (pl.col("was_last") >= pl.col("first"))
    mended = pl.col("twin") | (overlaps & ((pl.col("last") < _DATE) | ~_ADVANCED))
    return rows.join(far, on=["origin_id", "date"], how="semi").filter(mended)


def _redated(merge: MergeState, rows: pl.DataFrame) -> pl.DataFrame:
    """Rows that have just come again with another year, or with the day and month swapped."""
    nearest = pl.min_horizontal(_DATE - pl.col("previous"), pl.col("following") - _DATE)
    rows = rows.filter("last_read", "twin", nearest.dt.total_days() > FAR // 2)
    if rows.is_empty():
        return rows
    written = merge.database.query(
        "SELECT origin_id, symbol_id, date, close FROM prices "
        f"WHERE run_number = {merge.log.run_number} AND {among(rows['symbol_id'])}"
    ).with_columns(_DAY_AND_MONTH)
    return rows.join(written, on=[*_SERIES, "day_and_month", "close"], how="semi")


def _phantoms(merge: MergeState, spool: Spool, rows: pl.DataFrame) -> pl.DataFrame:
    """Of one file's rows: a symbol's last or only few, on dates that the file still covers."""
    days = (pl.col("was_last") - pl.col("was_first")).dt.total_days()
    absent = pl.col("previous").is_null() & pl.col("following").is_null()
    few = pl.col("n_dropped") <= (days // 30).clip(1, FEW)
    # A series that runs out of a rolling file begins with the file, and was stored long ago.
    new = (pl.col("was_first") < _DATE) & (
        pl.col("last_read") | (pl.col("n_dropped") == pl.col("n_prices"))
    )
    only = absent & few & _WITHIN & pl.when(days == 0).then(~_ADVANCED).otherwise(new)
    rows = rows.with_columns(phantom=only.all().over("symbol_id") | (pl.col("tail") & _WITHIN))
    phantoms = rows.filter("phantom")
    if phantoms.is_empty():
        return phantoms
    origin_id = rows["origin_id"][0]
    before = merge.origins.before(origin_id)
    if before and before.final_symbol:
        # A file that is cut short lacks the row that it ended with, and its symbol's later ones.
        final = spool.take(pl.Series([before.final_symbol]))
        if final.filter(before.final_date <= _DATE, origin_id=origin_id).height:
            return phantoms
        if not rows.select(_ADVANCED.any()).item():  # the next download may be cut short too
            merge.origins.delivered[origin_id] = replace(
                merge.origins[origin_id],
                final_symbol=before.final_symbol,
                final_date=before.final_date,
            )
    lost_more = rows.filter(_WITHIN, ~pl.col("phantom"), ~pl.col("hole")).height
    return phantoms if not lost_more and _shows_mending(merge, phantoms) else phantoms.clear()


def _shows_mending(merge: MergeState, phantoms: pl.DataFrame) -> bool:
    """Whether the file has other prices for those dates now, or the symbols were not trading."""
    origin_id, first, last = phantoms.select(
        pl.first("origin_id"), pl.min("date"), pl.first("was_last")
    ).row(0)
    restated = merge.database.query(
        f"FROM prices WHERE run_number = {merge.log.run_number} AND origin_id = {origin_id} "
        f"AND date BETWEEN '{first}' AND '{last}' LIMIT 1"
    )
    if restated.height:
        return True
    day_before = merge.database.query(
        f"SELECT {among(phantoms['symbol_id'])} FROM prices "
        f"WHERE date = (SELECT max(date) FROM prices WHERE date < '{first}')"
    )
    return not day_before.is_empty() and not day_before.to_series().any()
