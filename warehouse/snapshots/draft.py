"""The next snapshot, while it is being made: the current one's files, plus changes."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import date
from pathlib import Path
from uuid import uuid4

import polars as pl

from schemas.errors import DamageError
from schemas.tables.base import SERIES, Table, runs
from schemas.tables.catalog import TABLES
from warehouse.layout import STAGING, newer_volmill, sync_to_disk
from warehouse.snapshots import folders
from warehouse.snapshots.manifest import Manifest, Part
from warehouse.snapshots.parquet import joined, write_table

FULL_FILE_ROWS = 500_000
MOST_SMALL_FILES = 8  # in one partition, before they are merged
_SYNCED_EARLY = 1_000_000  # bytes; the disk takes larger files while the run goes on


class Draft:
    """Nothing is visible to readers until `commit`. The caller holds the write lock."""

    def __init__(self, data: Path) -> None:
        self.data = data
        self.staging = data / STAGING
        self.snapshot = snapshot = folders.recover(data)
        self.manifest = Manifest.of(snapshot)
        self.changed = False
        self._files = {path.name: path for path in self.manifest.files(snapshot or data)}
        self._buffers: dict[tuple[type[Table], str], list[pl.DataFrame]] = defaultdict(list)
        self._pending: list[tuple[type[Table], Part]] = []
        self._disk = ThreadPoolExecutor(1)
        self._syncs: list[Future[None]] = []

    def scan(
        self,
        table: type[Table],
        symbols: Collection[str] | None = None,
        since: date = date.min,
        until: date = date.max,
    ) -> pl.LazyFrame:
        """A table's rows, of some symbols and as_of dates, opening only the files that matter."""
        rows = self._scan(table, self._candidates(table, symbols, since, until))
        if symbols:
            # The range lets Parquet's statistics skip row groups.
            among = pl.col("symbol").is_between(pl.lit(min(symbols)), pl.lit(max(symbols)))
            rows = rows.filter(among, pl.col("symbol").is_in(list(symbols)))
        if (since, until) != (date.min, date.max):
            rows = rows.filter(pl.col("as_of").is_between(since, until))
        return rows

    def read(self, table: type[Table]) -> pl.DataFrame:
        """All of a small table."""
        return self.scan(table).collect()

    def files(self, table: type[Table]) -> Iterator[pl.DataFrame]:
        """All of a large table, file by file."""
        return (self._scan(table, [part]).collect() for part in self._parts(table))

    def member_files(
        self, table: type[Table], model: str, symbols: Collection[str]
    ) -> Iterator[pl.LazyFrame]:
        """Some symbols' rows of a table that is partitioned by model, file by file."""
        wanted = set(symbols)
        for part in self._candidates(table, symbols, date.min, date.max):
            own = wanted.intersection(part.members or wanted)
            if own and part.partition == model:
                rows, is_whole = self._scan(table, [part]), len(own) == len(part.members or ())
                yield rows if is_whole else rows.filter(pl.col("symbol").is_in(list(own)))

    def lookup(self, table: type[Table], keys: pl.DataFrame) -> pl.DataFrame:
        """The rows that match `keys`, which has as_of."""
        found = [
            self.scan(table, *_bounds(year)).join(year.lazy(), on=keys.columns, how="semi")
            for _, year in _partitions(table, keys)
        ]
        return pl.concat(found).collect() if found else table.no_rows()

    def append(self, table: type[Table], rows: pl.DataFrame) -> None:
        """Add rows. Lookups and deletions do not see them until `flush`."""
        for partition, piece in _partitions(table, rows):
            buffer = self._buffers[table, partition]
            buffer.append(piece.select(table.polars_schema().names()))
            if sum(map(len, buffer)) >= FULL_FILE_ROWS:
                self._write_buffer(table, partition)

    def flush(self) -> None:
        """Make the appended rows part of their tables."""
        for table, partition in list(self._buffers):
            self._write_buffer(table, partition)
        for table, part in self._pending:
            self._swap(table, [], [part])
        self._pending.clear()

    def delete(
        self,
        table: type[Table],
        keys: pl.DataFrame,
        keep: Callable[[pl.DataFrame], None] | None = None,
    ) -> None:
        """Remove the rows that match `keys`, and hand them to `keep` file by file."""
        for partition, some in _partitions(table, keys):
            for part in self._candidates(table, *_bounds(some)):
                if partition in (part.partition, ""):
                    self._delete_from(table, part, some, keep)

    def replace(self, table: type[Table], rows: pl.DataFrame) -> None:
        """Set all of a small table, unless it holds just these rows already."""
        rows = rows.select(table.polars_schema().names())
        rows = rows.sort(table.__key__ or rows.columns)
        if not rows.equals(self.read(table)):
            self._rewrite(table, self._parts(table), table.checked(rows))

    def replace_partition(self, table: type[Table], partition: str, rows: pl.DataFrame) -> None:
        """Set all of one partition."""
        old = [part for part in self._parts(table) if part.partition == partition]
        self._swap(table, old, [self._write(table, partition, rows)] if rows.height else [])

    def conform(self, table: type[Table]) -> None:
        """Rewrite the files that lack some of the declared columns, with those as NULL."""
        declared = table.polars_schema()
        for part in list(self._parts(table)):
            stored = pl.read_parquet_schema(self._files[part.name])
            if stored.keys() - declared.keys():
                raise newer_volmill(self.data)
            if not part.rows:  # the commit writes it again
                self._swap(table, [part], [])
            elif list(stored) != declared.names():
                rows = [table.no_rows(), self._scan(table, [part]).collect()]
                self._rewrite(table, [part], pl.concat(rows, how="diagonal"))

    def commit(self) -> Path:
        """Publish every table at once."""
        self.flush()
        for table in TABLES:
            self._merge_small_files(table)
            parts = self._parts(table)
            if filled := [part for part in parts if part.rows]:
                parts[:] = filled
            elif not parts:  # a file with no rows still gives readers the columns
                parts.append(self._write(table, "", table.no_rows()))
        while self._syncs:
            self._syncs.pop().result()  # the kernel reports a failed write to one sync only
        return folders.commit(self.data, self.manifest, self._files)

    def _parts(self, table: type[Table]) -> list[Part]:
        return self.manifest.parts.setdefault(table.__table__, [])

    def _candidates(
        self, table: type[Table], symbols: Collection[str] | None, since: date, until: date
    ) -> list[Part]:
        if symbols is not None and not symbols:
            return []
        between = (min(symbols), max(symbols)) if symbols else None
        return [p for p in self._parts(table) if p.rows and p.may_hold(between, since, until)]

    def _scan(self, table: type[Table], parts: list[Part]) -> pl.LazyFrame:
        if not parts:
            return table.no_rows().lazy()
        files = [self._files[part.name] for part in parts]
        return pl.scan_parquet(files, glob=False, hive_partitioning=False)

    def _swap(self, table: type[Table], old: list[Part], new: list[Part]) -> None:
        self.changed |= bool(new) or any(part.rows for part in old)
        names = {part.name for part in old}
        parts = self._parts(table)
        parts[:] = [part for part in parts if part.name not in names] + new

    def _delete_from(
        self,
        table: type[Table],
        part: Part,
        keys: pl.DataFrame,
        keep: Callable[[pl.DataFrame], None] | None,
    ) -> None:
        rows = self._scan(table, [part])
        matches = rows.join(keys.lazy(), on=keys.columns, how="semi", maintain_order="left")
        if part.members is None:
            hits, total = matches.select(pl.len()).collect().item(), part.rows
        else:
            hits, total = len(set(part.members).intersection(keys["symbol"])), len(part.members)
        if hits and keep:
            keep(matches.collect())
        if hits == total:
            self._swap(table, [part], [])
        elif hits:
            left = rows.join(keys.lazy(), on=keys.columns, how="anti", maintain_order="left")
            self._rewrite(table, [part], left.collect())

    def _rewrite(self, table: type[Table], old: list[Part], rows: pl.DataFrame) -> None:
        for part in old:  # or altered rows would get a new checksum, and pass for sound
            path = self._files[part.name]
            if part.checksum not in (None, zlib.crc32(path.read_bytes())):
                raise DamageError({path: "has been altered"})
        partition = old[0].partition if old else ""
        self._swap(table, old, [self._write(table, partition, rows)] if rows.height else [])

    def _write_buffer(self, table: type[Table], partition: str) -> None:
        pieces = self._buffers.pop((table, partition))
        self._pending.append((table, self._write(table, partition, *pieces)))

    def _write(self, table: type[Table], partition: str, *pieces: pl.DataFrame) -> Part:
        rows = joined(pieces)
        part = Part(name=f"{uuid4().hex}.parquet", partition=partition, rows=rows.height)
        if rows.height and "symbol" in table.__key__:
            symbols = runs(rows, "symbol")["value"].cast(pl.String).unique().sort().to_list()
            part.symbols = [symbols[0], symbols[-1]]
            if (table.__storage__.unit, table.__storage__.partition) == (SERIES, "model"):
                part.members = symbols
        if rows.height and "as_of" in table.__key__:
            part.dates = _date_range(rows)
        self._files[part.name] = self.staging / part.name
        part.checksum = write_table(table, rows, self._files[part.name])
        part.size = self._files[part.name].stat().st_size
        if part.size > _SYNCED_EARLY:
            self._syncs.append(self._disk.submit(sync_to_disk, self._files[part.name]))
        return part

    def _merge_small_files(self, table: type[Table]) -> None:
        small = defaultdict(list)
        for part in self._parts(table):
            if 0 < part.rows < FULL_FILE_ROWS:
                small[part.partition].append(part)
        for parts in small.values():
            if len(parts) > MOST_SMALL_FILES:
                rows = self._scan(table, parts).sort(table.__key__[:3], maintain_order=True)
                self._rewrite(table, parts, rows.collect())


def _partitions(table: type[Table], rows: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    """The rows by partition; all under "" where the table has none, or the rows do not tell."""
    by = table.__storage__.partition
    if rows.is_empty():
        return
    if by == "model":
        label, distinct = pl.col("model"), list(runs(rows, "model")["value"].unique())
    elif by == "year" and "as_of" in rows.columns:
        first, last = _date_range(rows)
        label, distinct = pl.col("as_of").dt.year(), list(range(first.year, last.year + 1))
    else:
        label, distinct = pl.lit(""), [""]
    for each in distinct:
        if (own := rows if len(distinct) == 1 else rows.filter(label == each)).height:
            yield str(each), own


def _date_range(rows: pl.DataFrame) -> tuple[date, date]:
    first, last = rows.select(first=pl.min("as_of"), last=pl.max("as_of")).row(0)
    return first, last


def _bounds(keys: pl.DataFrame) -> tuple[list[str] | None, date, date]:
    symbols = keys["symbol"].unique().to_list() if "symbol" in keys.columns else None
    dated = keys.height and "as_of" in keys.columns
    return symbols, *(_date_range(keys) if dated else (date.min, date.max))
